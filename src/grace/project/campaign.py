"""What a run of `grace project` has to hand once the untuned build is done, and what it yields."""

import contextlib
import functools
import hashlib
import threading
from dataclasses import dataclass, field
from pathlib import Path

from grace.core.progress import Progress
from grace.core.speedup import Speedup
from grace.core.trial import Stop
from grace.driver.tuning import Tuning
from grace.engine.engine import Engine
from grace.engine.opening import open_engine
from grace.evaluators.clock import Clock
from grace.lock import Key, LockEntry
from grace.project.archive import Archive
from grace.project.artifact import Gauge
from grace.project.build import Build
from grace.project.outcome import Speed
from grace.project.snapshots import Snapshots
from grace.project.tuned_build import Timing
from grace.records import Failed, Tuned
from grace.toolchain.model import Toolchain

# Once the link has one of these anyway, passes may call it, so a unit is worth a new search.
_OFTEN_BORROWED = frozenset(("memcpy", "memmove", "memset"))


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """`start` and `deadline` are monotonic times, and `fit` is the most flash that will do.

    `history` has the seconds since the start with the bytes saved by then, and `prospects` the
    bytes that the budget would likely save again on each set of units that it did not suffice for.
    """

    tuning: Tuning
    build: Build
    gauge: Gauge | None
    archive: Archive
    start: float
    fit: int | None
    needs_every_byte: bool
    scratch: Path
    stack: contextlib.ExitStack
    progress: Progress
    history: list[tuple[float, int]] = field(default_factory=lambda: [(0.0, 0)])
    prospects: list[float] = field(default_factory=list)
    _engines: dict[Toolchain, Engine] = field(default_factory=dict)
    _opening: threading.Lock = field(default_factory=threading.Lock)

    @property
    def deadline(self) -> float | None:
        budget = self.tuning.settings.budget
        return budget and self.start + budget

    @property
    def core_seconds(self) -> float:
        return (self.tuning.settings.budget or 0) * self.tuning.settings.slots

    @functools.cached_property
    def suspects(self) -> dict[Key, tuple[str, ...]]:
        """The units that once failed tests which this run does not have."""
        entries = self.archive.entries.values()
        guilty = {
            e.source for e in entries if e.failed_check and not self.build.site.commands.check
        }
        units = (unit for unit in self.build.units.values() if unit.key.source in guilty)
        locked = (self.archive.entry_for(unit, self.build) for unit in units)
        return {entry.key: entry.failed_check for entry in locked if entry and entry.failed_check}

    @functools.cached_property
    def search_digest(self) -> str:
        settings = self.tuning.settings
        chosen = (settings.coreset, settings.top, settings.refine, settings.passes, settings.seed)
        limits = (settings.budget, settings.max_stack_growth, settings.max_slowdown, self.fit)
        picked = (settings.pick,) if settings.pick else ()  # earlier digests stay as they are
        at_hand = sorted(_OFTEN_BORROWED & self.build.images.supplied)
        return hashlib.sha256(ascii((chosen, limits, at_hand, *picked)).encode()).hexdigest()[:8]

    def missing_bytes(self) -> int:
        """By how much the build, as it stands, fails to fit."""
        site, gauge = self.build.site, self.gauge
        if self.fit is None or not gauge or not site.is_linked:
            return site.overflow
        return max(site.overflow, gauge.read().flash - self.fit)

    @property
    def stop(self) -> Stop:
        return Stop(self.deadline or float("inf"))

    def engine(self, toolchain: Toolchain) -> Engine:
        """It stays open on `stack`, since a failed check asks it for the next best."""
        with self._opening:
            if toolchain not in self._engines:
                engine = open_engine(self.tuning.settings, toolchain)
                self._engines[toolchain] = self.stack.enter_context(engine)
            return self._engines[toolchain]

    def timing(self) -> Timing:
        """Call it while the build is untuned, which makes that the clock's baseline."""
        snapshots = Snapshots(self.build, [self.gauge.path] if self.gauge else [], self.scratch)
        settings = self.tuning.settings
        clock = Clock(
            snapshots.take(),
            output_varies=settings.output_varies,
            seed=settings.seed,
            limit_s=settings.command_seconds,
        )
        return Timing(clock, snapshots, settings.max_slowdown)


@dataclass(frozen=True)
class Harvest:
    """`profile` is the one that its entries name."""

    entries: list[LockEntry]
    records: list[Tuned | Failed]
    speedup: Speedup | None
    outside_artifact: tuple[str, ...] = ()
    speed: Speed | None = None
    profile: bytes | None = None
