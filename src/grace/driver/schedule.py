"""Runs the stages in turn, each within its share of the budget."""

import logging
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from grace import stages
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy

# A deadline lets the coreset run to its end. Of a few evaluations it would take them all.
_CORESET_SHARE = 0.4
_RESERVED_BUILDS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Budget:
    """Time, evaluations or both. `shipping_s` is a guess at what building a candidate takes."""

    stop: Stop = NEVER
    evaluations: int | None = None
    shipping_s: float = 0


class _Rations:
    """Allows the ledger shares of the budget, less what the builds and trials to come need."""

    def __init__(self, ledger: Ledger, budget: Budget, *, keeps_workers: bool) -> None:
        self._ledger = ledger
        self._budget = budget
        self._keeps_workers = keeps_workers
        self._build_s = budget.shipping_s
        self.mark()

    def mark(self) -> None:
        """From here on, shares are of what is left now."""
        self._start, self._used = time.monotonic(), self._ledger.evaluations

    def learn_from_trials(self) -> None:
        """Building a candidate takes no less than the trials since the mark did."""
        trials = self._ledger.evaluations - self._used
        self._build_s = max(self._build_s, (time.monotonic() - self._start) / max(1, trials))

    def allow(self, share: float, builds: int = _RESERVED_BUILDS, trials_held: int = 0) -> None:
        stop, most, used = self._budget.stop, self._budget.evaluations, self._used
        end = self._start + share * (stop.deadline - self._start - builds * self._build_s)
        last = stop.deadline - _RESERVED_BUILDS * self._build_s
        has_leeway = self._keeps_workers and stop.has_deadline
        self._ledger.allow(
            stop.until(end, max(0, last - end) if has_leeway else 0),
            None if most is None else used + math.ceil(share * (most - used)) - trials_held,
        )


def run_stages(
    strategy: Strategy,
    ledger: Ledger,
    budget: Budget,
    confirm: Callable[[], Recipe | None] = lambda: None,
) -> None:
    """`confirm` builds the best few so far, and returns the winner as shipped."""
    rng = random.Random(strategy.seed)
    offered = (stage(ledger, strategy, rng) for stage in stages.chosen_by(strategy.refinements))
    ledger.allow(budget.stop, budget.evaluations)
    opening, *rest = (stage for stage in offered if stage.suits())
    held = sum(stage.claim for stage in rest if stage.precedes_coreset)
    rations = _Rations(ledger, budget, keeps_workers=bool(held))
    is_rationed = bool(rest) and budget.evaluations is not None
    rations.allow(_CORESET_SHARE if is_rationed else 1 - held)
    opening.run(None)
    _note(ledger, opening)
    if held:
        rations.learn_from_trials()
    else:
        rations.mark()
    for number, stage in enumerate(rest, 1):
        winner = confirm() if stage.needs_winner else None
        if budget.stop.reached():
            return
        if stage.claim and not ledger.costs:  # there is nothing for it to refine
            continue
        later = sum(other.claim for other in rest[number:])
        if stage.precedes_coreset:  # what those before it took or left is shared by all the rest
            rations.mark()
        share = stage.claim / (stage.claim + later) if stage.precedes_coreset else 1 - later
        rations.allow(share, _RESERVED_BUILDS * (1 + stage.concludes), stage.concludes)
        stage.run(winner)
        rations.allow(1)
        stage.conclude()
        _note(ledger, stage)
    if is_rationed:  # what the refinements have left goes back to the coreset
        opening.run(None)


def _note(ledger: Ledger, stage: object) -> None:
    if log.isEnabledFor(logging.DEBUG):
        best = next((f"{ledger.costs[r]} by {r}" for r in ledger.ranking()), "none")
        name, stage = ledger.program.source.name, type(stage).__name__
        log.debug(
            "%s: after %s and %d trials, the best is %s", name, stage, ledger.evaluations, best
        )
