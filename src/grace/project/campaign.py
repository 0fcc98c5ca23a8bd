"""What a run of `grace project` has to hand once the untuned build is done, and what it yields."""

import contextlib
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
from grace.project.artifact import Gauge
from grace.project.build import Build
from grace.project.snapshots import Snapshots
from grace.project.tuned_build import Timing
from grace.records import Failed, Tuned
from grace.toolchain.model import Toolchain


@dataclass(frozen=True, kw_only=True)
class Campaign:
    """`suspects` once failed tests that this run does not have."""

    tuning: Tuning
    build: Build
    gauge: Gauge | None
    has_workload: bool
    suspects: dict[Key, tuple[str, ...]]
    deadline: float | None
    scratch: Path
    stack: contextlib.ExitStack
    progress: Progress
    _engines: dict[Toolchain, Engine] = field(default_factory=dict)
    _opening: threading.Lock = field(default_factory=threading.Lock)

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
    entries: list[LockEntry]
    records: list[Tuned | Failed]
    speedup: Speedup | None
