"""What every stage provides, and what it is given."""

import abc
import random
from typing import ClassVar

from grace.core.recipe import Recipe
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy


class Stage(abc.ABC):
    """One instance serves one unit. The stages of a search share `rng`."""

    # The share of the budget after the coreset that the stages before this one must leave it.
    claim: ClassVar[float] = 0
    # It can only refine a recipe that has been measured.
    needs_a_start: ClassVar[bool] = False
    # It starts from the best recipe as shipped, so the ranking is confirmed before it runs.
    needs_winner: ClassVar[bool] = False
    # It has recipes to measure once its own time is up, so a trial is held back for `conclude`.
    concludes: ClassVar[bool] = False
    # It takes at most one trial, and that only for a known gain, so it needs no share of the time.
    is_brief: ClassVar[bool] = False
    # The trials that it spends on getting ready and on concluding, however short its search.
    overhead: ClassVar[float] = 0

    def __init__(self, ledger: Ledger, strategy: Strategy, rng: random.Random) -> None:
        self.ledger = ledger
        self.strategy = strategy
        self.rng = rng

    def suits(self) -> bool:
        """Most stages compare costs across batches, which timings do not allow."""
        return not self.strategy.objective.is_timed

    @abc.abstractmethod
    def run(self, winner: Recipe | None) -> None:
        """Measure recipes until the ledger is `stopped`, or nothing is left to try."""

    def leader(self) -> Recipe:
        """The best so far. A race has none until something beats the baseline."""
        return self.ledger.best() if self.ledger.costs else Recipe(self.strategy.standard)

    def leading_cost(self) -> float:
        return min(self.ledger.costs.values(), default=float("inf"))

    @property
    def promised(self) -> int:
        """The bytes that `conclude` is expected to save."""
        return 0

    def conclude(self) -> None:  # noqa: B027
        """Measure what `run` has led to."""

    def note(self) -> None:
        self.ledger.note(type(self).__name__)
