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

    def allow(share: float, since: tuple[float, int], builds: int, trials_held: int = 0) -> None:
        """A share of what was left at `since`, less what the builds and trials to come need."""
        start, used = since
        seconds = budget.stop.deadline - start - builds * budget.shipping_s
        most = budget.evaluations
        ledger.allow(
            budget.stop.until(start + share * seconds),
            None if most is None else used + math.ceil(share * (most - used)) - trials_held,
        )

    is_rationed = bool(rest) and budget.evaluations is not None
    allow(_CORESET_SHARE if is_rationed else 1, (time.monotonic(), 0), _RESERVED_BUILDS)
    opening.run(None)
    _note(ledger, opening)
    since = (time.monotonic(), ledger.evaluations)
    for number, stage in enumerate(rest, 1):
        winner = confirm() if stage.needs_winner else None
        if budget.stop.reached():
            return
        share = 1 - sum(later.claim for later in rest[number:])
        allow(share, since, _RESERVED_BUILDS * (1 + stage.concludes), stage.concludes)
        if conclusion := stage.run(winner):
            allow(share, since, _RESERVED_BUILDS)
            ledger.measure([conclusion])
        _note(ledger, stage)
    if is_rationed:  # what the refinements have left goes back to the coreset
        allow(1, since, _RESERVED_BUILDS)
        opening.run(None)


def _note(ledger: Ledger, stage: object) -> None:
    if log.isEnabledFor(logging.DEBUG):
        best = next((f"{ledger.costs[r]} by {r}" for r in ledger.ranking()), "none")
        name, stage = ledger.program.source.name, type(stage).__name__
        log.debug(
            "%s: after %s and %d trials, the best is %s", name, stage, ledger.evaluations, best
        )
