"""The user's build with some lock entries in force, as the program gates see it."""

import functools
from collections.abc import Collection, Iterable
from typing import NamedTuple

from grace.core import reasons
from grace.core.outline import Breach
from grace.core.reasons import Reason
from grace.evaluators.clock import Clock, Misbehaved, Workload
from grace.gates.prototype import Prototype
from grace.lock import Key, LockEntry
from grace.project.artifact import Gauge
from grace.project.build import Build
from grace.project.snapshots import Snapshots


class Timing(NamedTuple):
    clock: Clock
    snapshots: Snapshots
    max_slowdown: float | None


class TunedBuild(Prototype):
    """The tree holds one build at a time, so only the last that was made can still be tested.

    With a `gauge`, its image is held against `flash_to_beat`. The units in `also` are rebuilt even
    if their entries are unchanged.
    """

    def __init__(
        self,
        build: Build,
        entries: Iterable[LockEntry],
        timing: Timing | None,
        *,
        gauge: Gauge | None = None,
        flash_to_beat: int = 0,
        also: Collection[Key] = (),
    ) -> None:
        super().__init__(timing and timing.clock, timing and timing.max_slowdown)
        self._build = build
        self._entries = list(entries)
        self._timing = timing
        self._gauge = gauge
        self._flash_to_beat = flash_to_beat
        self._also = also
        self._workload: Workload | None = None

    def __str__(self) -> str:
        tuned = ", ".join(entry.source for entry in self._entries)
        return f"the build with {tuned or 'nothing'} tuned"

    @functools.cached_property
    def flash(self) -> int | None:
        """Builds it. None if the build fails, and zero with no gauge."""
        if self._timing:
            self._timing.snapshots.restore()
        if self._build.install(self._entries, self._also).status != 0:
            return None
        has_image = self._gauge and self._gauge.untuned and self._build.site.is_linked
        return self._gauge.read().flash if self._gauge and has_image else 0

    def _built_flash(self) -> int:
        if self.flash is None:
            raise Misbehaved(reasons.FAILS_BUILD)
        if not self._build.is_replayed:
            raise Misbehaved(reasons.NOT_REPLAYED)
        return self.flash

    def flash_growth(self) -> int:
        return self._built_flash() - self._flash_to_beat

    def linkage_breaches(self) -> Iterable[Breach]:
        self._built_flash()
        return self._build.images.breaches()

    def test(self) -> Reason | None:
        self._built_flash()
        checked = self._build.site.check()
        return reasons.FAILS_CHECK if checked and checked.status != 0 else None

    def workload(self) -> Workload:
        assert self._timing
        self._built_flash()
        self._workload = self._workload or self._timing.snapshots.take()
        return self._workload
