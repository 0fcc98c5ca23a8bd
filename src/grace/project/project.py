"""`grace project`: builds, tunes every unit, lets the user's tests judge, and writes grace.lock."""

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from grace import config, lock
from grace.api.inputs import StrPath
from grace.api.records import Failed, Tuned
from grace.api.run import Defaults, Run
from grace.api.session import require_workload
from grace.cc.improve import for_builds
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.lock import Entry, Key, Kind
from grace.project.advice import advise
from grace.project.artifact import Artifact, Gauge
from grace.project.build import Build, Commands, launcher_environment
from grace.project.job import Job
from grace.project.size import tune_for_size
from grace.project.speed import tune_for_speed
from grace.project.units import route_of
from grace.tuning.timing import Misbehaved, Speedup

__all__ = ["Artifact", "Project", "tune_project"]
_DEFAULTS = Defaults(refine="all")
_KINDS: dict[str, tuple[Kind, ...]] = {"size": ("size", "prelink", "link"), "runtime": ("runtime",)}

log = logging.getLogger(__name__)


class Project(msgspec.Struct, frozen=True):
    """`failed_check` names the sources whose best candidate broke the build or its tests.

    `speedup` is that of the workload, if one was given and the build has changed.
    """

    lock: str
    units: list[Tuned | Failed]
    artifact: Artifact | None
    failed_check: list[str]
    speedup: Speedup | None = None
    advice: list[str] = []


def _still_wanted(
    previous: dict[Key, Entry], path: Path, seen: Sequence[Key], kinds: Sequence[Kind]
) -> list[Entry]:
    """Entries of units that this run did not tune, such as those of another target."""
    compiled = {(key.source, key.target) for key in seen}
    return [
        entry
        for entry in previous.values()
        if (entry.kind not in kinds or (entry.source, entry.target) not in compiled)
        and (entry.kind == "link" or (path.parent / entry.source).is_file())
    ]


def tune_project(
    build: str,
    *,
    clean: str | None = None,
    check: str | None = None,
    run: str | None = None,
    artifact: StrPath | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Project:
    """Run in the current folder, and leave the build tuned. `options` are settings."""
    start = time.monotonic()
    settings = config.load(options)
    if settings.objective not in _KINDS:
        raise UsageError("a project is tuned for size or runtime only")
    require_workload(settings, run)
    searches = Run(for_builds(settings, settings.objective), _DEFAULTS)
    kinds, for_size = _KINDS[settings.objective], settings.objective == "size"
    path = Path(os.environ.get("GRACE_LOCK") or lock.FILE_NAME).absolute()
    check_writable(path)
    previous = lock.read_lock(path) if path.exists() else {}
    suspects = {k: e.failed_check for k, e in previous.items() if e.failed_check and not check}
    environment = launcher_environment(settings.llvm)

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        (scratch / "session").mkdir()
        commands = Commands(build, clean, check, run, settings.command_seconds)
        builder = Build(commands, environment, path, scratch / "session", kinds)
        progress("building untuned", 0, 1)
        builder.survey()
        progress("building untuned", 1, 1)
        toolchain = route_of(next(iter(builder.units.values()))).toolchain
        gauge = Gauge(artifact, toolchain) if artifact else None
        deadline = settings.budget and start + settings.budget
        job = Job(searches, builder, gauge, bool(run), suspects, deadline, scratch, stack, progress)
        try:
            outcome = tune_for_size(job) if for_size else tune_for_speed(job)
        except BaseException as error:
            builder.abandon()
            if isinstance(error, Misbehaved):
                raise InputError(f"--run is not repeatable: one run {error}") from None
            raise

        judged = [*(e.key for e in outcome.entries), *(u.key for u in builder.of_kind("prelink"))]
        others = _still_wanted(previous, path, judged, kinds)
        lock.write_lock(path, [*outcome.entries, *others])
        # Now that the lock file exists, the dependency files can name it.
        progress("building from the lock file", 0, 1)
        lacks_dependency = [
            k for k, u in builder.units.items() if u.kind != "link" and not previous
        ]
        final = builder.install(outcome.entries, also=lacks_dependency)
        if final.status != 0:
            raise InputError(f"the build from {path.name} {final.describe()}")
        progress("building from the lock file", 1, 1)
        advice = advise(builder)

    sources = (entry.source for entry in outcome.entries)
    if any(source.startswith("..") for source in sources) and "GRACE_LOCK" not in os.environ:
        log.warning("some sources lie outside %s; set GRACE_LOCK for them to find it", path.parent)
    guilty = [entry.source for entry in outcome.entries if entry.failed_check]
    sizes = gauge.report() if gauge else None
    return Project(str(path), outcome.records, sizes, guilty, outcome.speedup, advice)
