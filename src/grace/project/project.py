"""`grace project`: builds, tunes every unit, lets the user's tests judge, and writes grace.lock."""

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from grace import config, lock, objectives, routes
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.core.speedup import Speedup
from grace.driver.tuning import Defaults, Tuning
from grace.evaluators.clock import Misbehaved
from grace.exclusion import Exclusion
from grace.inputs import StrPath
from grace.lock import Key, LockEntry
from grace.project.advice import advise
from grace.project.artifact import Artifact, Gauge
from grace.project.build import Build, BuildCommands, launcher_environment
from grace.project.campaign import Campaign, Harvest
from grace.project.size import tune_for_size
from grace.project.speed import tune_for_speed
from grace.project.units import route_of
from grace.records import Failed, Tuned

__all__ = ["Artifact", "Project", "tune_project"]
_DEFAULTS = Defaults(refine="all")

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
    previous: dict[Key, LockEntry], path: Path, seen: Sequence[Key], kinds: Sequence[str]
) -> list[LockEntry]:
    """Entries of units that this run did not tune, such as those of another target.

    One whose source is gone is dropped. A link has no source, and so no digest of one.
    """
    compiled = {(key.source, key.target) for key in seen}
    return [
        entry
        for entry in previous.values()
        if (entry.kind not in kinds or (entry.source, entry.target) not in compiled)
        and (not entry.source_sha256 or (path.parent / entry.source).is_file())
    ]


def _tune(campaign: Campaign) -> Harvest:
    try:
        return (tune_for_speed if campaign.tuning.objective.is_timed else tune_for_size)(campaign)
    except BaseException as error:
        campaign.build.abandon()
        if isinstance(error, Misbehaved):
            raise InputError(f"--run is not repeatable: one run {error}") from None
        raise


def _lock(campaign: Campaign, harvest: Harvest, path: Path, previous: dict[Key, LockEntry]) -> None:
    """Write the lock file, and leave the build as that replays it."""
    build, kinds = campaign.build, routes.lock_kinds(campaign.tuning.objective.name)
    judged = [*(e.key for e in harvest.entries), *(unit.key for unit in build.lto_compiles)]
    lock.write_lock(path, [*harvest.entries, *_still_wanted(previous, path, judged, kinds)])
    campaign.progress("building from the lock file", 0, 1)
    # Now that the lock file exists, the dependency files can name it.
    lacks_dependency = [] if previous else [u.key for u in (*build.compiles, *build.lto_compiles)]
    final = build.install(harvest.entries, also=lacks_dependency)
    if final.status != 0:
        raise InputError(f"the build from {path.name} {final.describe()}")
    campaign.progress("building from the lock file", 1, 1)
    sources = (entry.source for entry in harvest.entries)
    if any(source.startswith("..") for source in sources) and "GRACE_LOCK" not in os.environ:
        log.warning("some sources lie outside %s; set GRACE_LOCK for them to find it", path.parent)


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
    if not routes.lock_kinds(settings.objective):
        offered = " or ".join(filter(routes.lock_kinds, objectives.NAMES))
        raise UsageError(f"a project is tuned for {offered} only")
    settings.require_workload(run)
    tuning = Tuning(settings.for_builds(settings.objective), _DEFAULTS)
    path = Path(os.environ.get("GRACE_LOCK") or lock.FILE_NAME).absolute()
    check_writable(path)
    previous = lock.read_lock(path) if path.exists() else {}
    environment = launcher_environment(settings.llvm)
    if given := (*settings.exclude, *config.excluded_by_variable()):
        # The launchers may run in other folders.
        rooted = (f"{Path.cwd()}/{pattern}" for pattern in given)
        environment[config.EXCLUDE_VARIABLE] = ",".join((*given, *rooted))

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        (scratch / "session").mkdir()
        commands = BuildCommands(build, clean, check, run, settings.command_seconds)
        users_build = Build(commands, environment, path, scratch / "session", tuning.objective)
        progress("building untuned", 0, 1)
        users_build.survey(Path(artifact) if artifact else None)
        for pattern in Exclusion(settings).idle_patterns():
            log.warning(
                "%s: the pattern %r of exclude matches no file", pattern.origin, pattern.text
            )
        progress("building untuned", 1, 1)
        toolchain = route_of(next(iter(users_build.units.values()))).toolchain
        gauge = Gauge(artifact, toolchain) if artifact else None
        campaign = Campaign(
            tuning=tuning,
            build=users_build,
            gauge=gauge,
            has_workload=bool(run),
            suspects={
                k: e.failed_check for k, e in previous.items() if e.failed_check and not check
            },
            deadline=settings.budget and start + settings.budget,
            scratch=scratch,
            stack=stack,
            progress=progress,
        )
        harvest = _tune(campaign)
        _lock(campaign, harvest, path, previous)
        advice = [] if tuning.objective.is_timed else advise(users_build)

    guilty = [entry.source for entry in harvest.entries if entry.failed_check]
    sizes = gauge.report() if gauge else None
    return Project(str(path), harvest.records, sizes, guilty, harvest.speedup, advice)
