"""Decides which winners go into the lock file: the build, the image, the tests and the clock do."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from grace.core.progress import Progress
from grace.lock import Entry, Key
from grace.project.artifact import Gauge
from grace.project.bisection import admit
from grace.project.build import Build
from grace.project.snapshots import Snapshots
from grace.project.units import TunedUnit
from grace.tuning.timing import Clock, Misbehaved, Speedup

_ALTERNATIVES = 8
# Where the image gains less than this share of what its objects did, some unit works against it.
_AS_PREDICTED = 0.9


class Judge:
    """`kept` are the entries admitted so far, and `speedup` their timing if it was taken."""

    def __init__(
        self,
        build: Build,
        gauge: Gauge | None,
        timing: tuple[Clock, Snapshots] | None,
        max_slowdown: float | None,
        progress: Progress,
    ) -> None:
        self.kept: list[Entry] = []
        self.speedup: Speedup | None = None
        self._build = build
        self._gauge = gauge
        self._timing = timing
        self._max_slowdown = max_slowdown
        self._progress = progress
        self._flash = gauge.untuned.flash if gauge else 0
        self._trials = itertools.count()
        self._is_broken = False

    def _flash_with(self, entries: Sequence[Entry]) -> int | None:
        """None if the build fails."""
        done = next(self._trials)
        self._progress("testing the tuned build", done, done + 1)
        if self._build.install([*self.kept, *entries]).status != 0:
            return None
        return self._gauge.read().flash if self._gauge else 0

    def _passes(self, entries: Sequence[Entry]) -> bool:
        flash = self._flash_with(entries)
        self._is_broken = flash is None
        if flash is None or flash > self._flash:
            return False
        speedup = None
        try:
            if not self._build.passes_check():
                raise Misbehaved("fails --check")
            speedup = self.time(briefly=self._max_slowdown is None)
        except Misbehaved:
            self._is_broken = True
            return False
        if speedup and speedup.slowdown_percent > (self._max_slowdown or 0):
            return False
        self._flash, self.speedup = flash, speedup
        return True

    def time(self, *, briefly: bool = False) -> Speedup | None:
        """Time the build as it stands, or `briefly` only see that it behaves."""
        if not self._timing:
            return None
        clock, snapshots = self._timing
        workload = snapshots.take()
        try:
            clock.time(workload)
            return None if briefly else clock.compare(workload, clock.long_enough())
        finally:
            snapshots.restore()

    def _helpful(self, winners: list[Entry], deadline: float | None) -> list[Entry]:
        """Relink without each winner in turn, the least first, and drop those that cost bytes."""
        flash = self._flash_with(winners) if self._gauge and len(winners) > 1 else None
        for entry in sorted(winners, key=_saving):
            is_late = deadline is not None and time.monotonic() > deadline
            if (
                flash is None
                or is_late
                or self._flash - flash >= _AS_PREDICTED * sum(map(_saving, winners))
            ):
                break
            others = [other for other in winners if other is not entry]
            if (without := self._flash_with(others)) is not None and without < flash:
                winners, flash = others, without
        return winners

    def admit(
        self,
        units: Sequence[TunedUnit],
        suspects: Mapping[Key, tuple[str, ...]],
        deadline: float | None,
        along_with: Sequence[Entry] = (),
    ) -> dict[Key, Entry]:
        """An entry for every unit. `along_with` are kept only if one of theirs is.

        `suspects` once failed tests that this run does not have, so they keep clang's own object.
        """
        by_key = {unit.served.key: unit for unit in units}
        offers = {key: unit.entries() for key, unit in by_key.items() if key not in suspects}
        rejected = {key: list(suspects.get(key, ())) for key in by_key}

        def alternatives(failed: Entry) -> Iterator[Entry]:
            for entry in itertools.chain(
                [failed], itertools.islice(offers[failed.key], _ALTERNATIVES)
            ):
                if entry is not failed:
                    yield entry
                if self._is_broken:
                    rejected[entry.key].append(" ".join(entry.recipe.genes if entry.recipe else ()))

        winners = [entry for entries in offers.values() for entry in itertools.islice(entries, 1)]
        chosen = admit(
            self._helpful(winners, deadline),
            lambda entries: self._passes([*along_with, *entries]),
            alternatives,
        )
        self.kept += [*along_with, *chosen] if chosen else []
        admitted = {entry.key: entry for entry in chosen}
        return {
            key: msgspec.structs.replace(
                admitted.get(key) or unit.entry(None), failed_check=tuple(rejected[key])
            )
            for key, unit in by_key.items()
        }


def _saving(entry: Entry) -> int:
    return entry.baseline - entry.tuned
