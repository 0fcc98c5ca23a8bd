"""Footings: the builds with a profile and no recipe, on the best of which a search stands."""

import logging
from collections.abc import Callable, Collection
from typing import NamedTuple

from grace import gates
from grace.core.reasons import Reason
from grace.core.speedup import Speedup
from grace.evaluators.clock import Workload
from grace.gates.prototype import Prototype
from grace.lock import Key, LockEntry
from grace.project.build import Build
from grace.project.layouts import Layouts
from grace.project.standings import Standings
from grace.project.tuned_build import Timing

_CLEAR_LEAD = 1.05  # a few pairs of runs prove it

log = logging.getLogger(__name__)


class Footing(NamedTuple):
    """Each run of `in_layouts` draws a layout of the `build`."""

    entries: dict[Key, LockEntry]
    build: Prototype
    in_layouts: Workload


class Footings:
    """`alone` has the profile as clang reads it. `floor` ships unless the recipes add to it.

    `duel` times a rival against the clock's baseline, and gives None if the rival will not do.
    """

    def __init__(
        self,
        build: Build,
        timing: Timing,
        standings: Standings,
        layouts: Layouts,
        duel: Callable[[Callable[[], Workload]], Speedup | None],
    ) -> None:
        self.alone: Footing | None = None
        self.floor: Footing | None = None
        self.is_clearly_faster = False
        self._build = build
        self._timing = timing
        self._standings = standings
        self._layouts = layouts
        self._duel = duel

    def try_alone(self, entries: dict[Key, LockEntry]) -> bool:
        """Every unit is built anew. False means that the build or its tests fail."""
        if isinstance(footing := self._built(entries, also=self._build.units), Reason):
            log.warning("tuning without the profile: with it, the build %s", footing)
            return False
        self.alone = footing
        self._stand_on(footing)
        return True

    def try_with_options(self, entries: dict[Key, LockEntry]) -> None:
        if isinstance(footing := self._built(entries), Reason):
            log.warning("leaving out the profile's options: with them, the build %s", footing)
        else:
            self._stand_on(footing)

    def _built(self, entries: dict[Key, LockEntry], also: Collection[Key] = ()) -> Footing | Reason:
        built = self._standings.build(entries, also)
        if objection := gates.judge_program(built):
            return objection
        for unit in (u for u in self._build.compiles if u.key in entries):
            self._build.offer(unit.key, entries[unit.key], unit.output)
        self._timing.snapshots.restore()
        return Footing(entries, built, self._layouts.take())

    def _stand_on(self, footing: Footing) -> None:
        """Unless it is clearly slower: it seldom harms, and a duel misses a small gain."""
        clock = self._timing.clock
        before = clock.baseline
        clock.baseline = self.floor.in_layouts if self.floor else self._layouts.first
        speedup, clock.baseline = self._duel(lambda: footing.in_layouts), before
        if speedup and speedup.high >= 1:
            self._standings.kept, self.floor = dict(footing.entries), footing
            self.is_clearly_faster |= speedup.low > _CLEAR_LEAD
            clock.baseline = footing.build.workload()
