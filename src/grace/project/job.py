"""What a run of `grace project` has to hand once the untuned build is done, and what it yields."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from grace.api.records import Failed, Tuned
from grace.api.run import Run
from grace.core.progress import Progress
from grace.core.trial import Stop
from grace.lock import Entry, Key
from grace.project.artifact import Gauge
from grace.project.build import Build
from grace.project.snapshots import Snapshots
from grace.tuning.timing import Clock, Speedup


@dataclass(frozen=True)
class Job:
    """`suspects` once failed tests that this run does not have. Engines stay open on `stack`."""

    run: Run
    build: Build
    gauge: Gauge | None
    has_workload: bool
    suspects: dict[Key, tuple[str, ...]]
    deadline: float | None
    scratch: Path
    stack: contextlib.ExitStack
    progress: Progress

    @property
    def stop(self) -> Stop:
        return Stop(self.deadline or float("inf"))

    def timing(self) -> tuple[Clock, Snapshots]:
        """Call it while the build is untuned, which makes that the clock's baseline."""
        snapshots = Snapshots(self.build, [self.gauge.path] if self.gauge else [], self.scratch)
        settings = self.run.settings
        clock = Clock(
            snapshots.take(),
            output_varies=settings.output_varies,
            seed=settings.seed,
            limit_s=settings.command_seconds,
        )
        return clock, snapshots


@dataclass(frozen=True)
class Outcome:
    entries: list[Entry]
    records: list[Tuned | Failed]
    speedup: Speedup | None
