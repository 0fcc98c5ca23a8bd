"""The user's program with a candidate in it, as the program gates see it."""

import abc
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from grace.core.outline import Breach
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.speedup import Speedup
from grace.evaluators.clock import Clock, Workload


class Prototype(abc.ABC):
    """It is made on first use, and raises Misbehaved if it cannot be.

    There is a `clock` if the user gave a workload. `max_slowdown` is in percent.
    """

    def __init__(self, clock: Clock | None, max_slowdown: float | None) -> None:
        self.clock = clock
        self.max_slowdown = max_slowdown
        self._speedup: Speedup | None = None

    @abc.abstractmethod
    def test(self) -> Reason | None:
        """Run the user's tests, if there are any."""

    @abc.abstractmethod
    def workload(self) -> Workload:
        """What runs the user's workload on it. All building is done before it returns."""

    def fresh_workload(self) -> Workload:
        """The same on new copies of this program and the baseline, which have new luck."""
        return self.workload()

    def flash_growth(self) -> int:
        """The bytes by which its image exceeds the best so far, where the user has named one."""
        return 0

    def linkage_breaches(self) -> Iterable[Breach]:
        """How its images depart from the untuned ones, where it has any to compare."""
        return ()

    def speedup(self) -> Speedup | None:
        """Its speed against the baseline's, timed once, for long enough to report."""
        if self.clock and not self._speedup:
            self._speedup = self.clock.compare(self.workload(), self.clock.long_enough())
        return self._speedup


@dataclass(frozen=True)
class Testbed:
    """Puts one unit's candidates into the user's program.

    `draft` puts in another object that stands for a recipe, and is only for timing. Unless the
    clock `times_the_unit` as the compiler builds it, that build is a candidate like any other.
    """

    clock: Clock | None
    prototype: Callable[[Recipe], Prototype]
    draft: Callable[[Recipe, Path], Prototype]
    times_the_unit: bool = True
