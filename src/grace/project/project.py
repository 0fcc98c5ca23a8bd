"""`grace project`: builds, tunes every unit, lets the user's tests judge, and writes grace.lock."""

import contextlib
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grace import config, lock, objectives, routes
from grace.core import places, reasons
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.core.shell import commands_in
from grace.driver.tuning import Defaults, Tuning
from grace.evaluators.clock import Misbehaved
from grace.exclusion import Exclusion
from grace.inputs import StrPath
from grace.project.archive import Archive
from grace.project.artifact import Artifact, Gauge
from grace.project.build import Build
from grace.project.campaign import Campaign, Harvest
from grace.project.environment import launcher_environment
from grace.project.hints import hints_for
from grace.project.outcome import Project, Untouched
from grace.project.serving import route_of
from grace.project.site import BuildCommands, Site, claiming
from grace.project.size import tune_for_size
from grace.project.speed import tune_for_speed

__all__ = ["Artifact", "Project", "tune_project"]
_DEFAULTS = Defaults(refine="all")

log = logging.getLogger(__name__)


def _tune(campaign: Campaign) -> Harvest:
    try:
        return (tune_for_speed if campaign.tuning.objective.is_timed else tune_for_size)(campaign)
    except Misbehaved as error:
        raise InputError(f"--run is not repeatable: one run {error}") from None


def _lock(campaign: Campaign, harvest: Harvest, *, prunes: bool) -> None:
    """Write the lock file, and leave the build as that replays it."""
    build, archive = campaign.build, campaign.archive
    is_first = not archive.path.exists()
    archive.write(harvest.entries, harvest.profile, build, prunes=prunes)
    campaign.progress("building from the lock file", 0, 1)
    # Now that the lock file exists, the dependency files can name it.
    with_dependencies = [key for key, unit in build.units.items() if unit.step.side_outputs]
    final = build.install(harvest.entries, also=with_dependencies if is_first else ())
    if final.status != 0:
        raise InputError(f"the build from {archive.path.name} {final.describe()}")
    campaign.progress("building from the lock file", 1, 1)


def _outcome(campaign: Campaign, harvest: Harvest, overflow: int) -> Project:
    build, gauge = campaign.build, campaign.gauge
    untouched = {os.path.relpath(name): reason for name, reason in build.passed_over.items()}
    untouched |= dict.fromkeys(harvest.outside_artifact, reasons.OUTSIDE_ARTIFACT)
    return Project(
        str(campaign.archive.path),
        harvest.records,
        gauge.report() if gauge and build.site.is_linked else None,
        [entry.source for entry in harvest.entries if entry.failed_check],
        harvest.speedup,
        [] if campaign.tuning.objective.is_timed else hints_for(build),
        overflow,
        campaign.missing_bytes(),
        round(sum(campaign.prospects)) if campaign.prospects else None,
        campaign.history,
        [Untouched(name, reason.id, reason.label) for name, reason in sorted(untouched.items())],
        harvest.speed,
    )


def conduct(
    site: Site,
    settings: config.Settings,
    archive: Archive,
    artifact: StrPath | None,
    *,
    fit: int | None = None,
    prune: bool = False,
    progress: Progress = silent,
) -> Project:
    """One run, in a tree that the caller has claimed."""
    start = time.monotonic()
    tuning = Tuning(settings.for_builds(settings.objective), _DEFAULTS)
    kinds = routes.lock_kinds(settings.objective)
    build = Build(
        site, tuning.objective, (e for e in archive.entries.values() if e.kind not in kinds)
    )
    with contextlib.ExitStack() as stack:
        stack.push(lambda failure, *_: build.abandon() if failure else None)
        progress("building untuned", 0, 1)
        build.survey(Path(artifact) if artifact else None)
        if (overflow := site.overflow) and site.commands.run:
            raise InputError(f"the untuned image is {overflow} bytes too large for --run to time")
        for pattern in Exclusion(settings).idle_patterns():
            log.warning(
                "%s: the pattern %r of exclude matches no file", pattern.origin, pattern.text
            )
        progress("building untuned", 1, 1)
        toolchain = route_of(next(iter(build.units.values()))).toolchain
        campaign = Campaign(
            tuning=tuning,
            build=build,
            gauge=Gauge(artifact, toolchain, is_linked=site.is_linked) if artifact else None,
            archive=archive,
            start=start,
            fit=fit,
            needs_every_byte=bool(overflow) or fit is not None,
            scratch=stack.enter_context(scratch_folder()),
            stack=stack,
            progress=progress,
        )
        harvest = _tune(campaign)
        _lock(campaign, harvest, prunes=prune)
        project = _outcome(campaign, harvest, overflow)
    site.remove_oversized()
    return project


def tune_project(
    build: str,
    *,
    clean: str | None = None,
    check: str | None = None,
    run: str | Sequence[str] | None = None,
    artifact: StrPath | None = None,
    fit: int | None = None,
    prune: bool = False,
    report: StrPath | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Project:
    """Run in the current folder, and leave the build tuned. `options` are settings.

    The search stops once the artifact's flash is at most `fit` bytes. `prune` drops the entries
    that this build did not use, and `report` names a page to write.
    """
    settings = config.load(options)
    if not routes.lock_kinds(settings.objective):
        offered = " or ".join(filter(routes.lock_kinds, objectives.NAMES))
        raise UsageError(f"a project is tuned for {offered} only")
    settings.for_builds(settings.objective).require_workload(workloads := commands_in(run))
    if fit is not None and (
        fit < 1 or not artifact or objectives.find(settings.objective).is_timed
    ):
        raise UsageError("--fit takes a positive number of bytes, and needs --artifact and size")
    path = Path(os.environ.get(places.LOCK_VARIABLE) or lock.FILE_NAME).absolute()
    for output in filter(None, (path, report)):
        check_writable(Path(output))
    with claiming(Path.cwd()), scratch_folder() as scratch:
        archive, environment = Archive(path), launcher_environment(settings, build)
        commands = BuildCommands(build, clean, check, workloads, settings.command_seconds)
        site = Site(commands, environment, path, scratch / "session")
        project = conduct(
            site, settings, archive, artifact, fit=fit, prune=prune, progress=progress
        )
    if report:
        from grace.project.page import write_page

        write_page(Path(report), project, settings.llvm)
    return project
