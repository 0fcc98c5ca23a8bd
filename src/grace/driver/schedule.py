"""Runs the stages in turn, each within its share of the budget.

Where a guide says what the stages yield, `pacing` shares a deadline. Otherwise their claims do.
"""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from grace import stages
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.driver.pacing import Pacer
from grace.stages.ledger import Ledger
from grace.stages.stage import Stage
from grace.stages.strategy import Strategy

# A deadline lets the coreset run to its end. Of a few evaluations it would take them all.
_CORESET_SHARE = 0.4
_RESERVED_BUILDS = 2


@dataclass(frozen=True)
class Budget:
    """Time, evaluations or both. `shipping_s` is a guess at what building a candidate takes."""

    stop: Stop = NEVER
    evaluations: int | None = None
    shipping_s: float = 0


class _Rations:
    """Allows the ledger shares of the budget, less what the builds and trials to come need."""

    def __init__(self, ledger: Ledger, budget: Budget) -> None:
        self._ledger = ledger
        self._budget = budget
        self.mark()

    def mark(self) -> None:
        """From here on, shares are of what is left now."""
        self._start, self._used = time.monotonic(), self._ledger.evaluations

    def allow(self, share: float, builds: int = _RESERVED_BUILDS, trials_held: int = 0) -> None:
        stop, most, used = self._budget.stop, self._budget.evaluations, self._used
        end = self._start + share * (stop.deadline - self._start - builds * self._budget.shipping_s)
        self._ledger.allow(
            stop.until(end),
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
    suited = [stage for stage in offered if stage.suits()]
    if incumbent := strategy.incumbent:
        ledger.measure([incumbent.without_tails(), incumbent])
    if strategy.sizes_parts and budget.stop.has_deadline and strategy.refinements:
        Pacer(strategy, ledger, budget.stop, budget.shipping_s).run(suited)
    else:
        _run_by_claims(suited, ledger, budget, confirm)


def _run_by_claims(
    suited: list[Stage], ledger: Ledger, budget: Budget, confirm: Callable[[], Recipe | None]
) -> None:
    opening, *rest = suited
    rations = _Rations(ledger, budget)
    is_rationed = bool(rest) and budget.evaluations is not None
    rations.allow(_CORESET_SHARE if is_rationed else 1)
    opening.run(None)
    opening.note()
    rations.mark()
    for number, stage in enumerate(rest, 1):
        winner = confirm() if stage.needs_winner else None
        if budget.stop.reached():
            return
        if stage.needs_a_start and not ledger.costs:
            continue
        later = sum(other.claim for other in rest[number:])
        rations.allow(1 - later, _RESERVED_BUILDS * (1 + stage.concludes), stage.concludes)
        stage.run(winner)
        rations.allow(1)
        stage.conclude()
        stage.note()
    if is_rationed:  # what the refinements have left goes back to the coreset
        opening.run(None)
