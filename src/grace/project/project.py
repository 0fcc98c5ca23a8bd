"""`grace project`: builds, tunes every unit, lets the user's tests judge, and writes grace.lock."""

import contextlib
import itertools
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from grace import config, lock
from grace.api.inputs import StrPath
from grace.api.records import Failed, Tuned
from grace.api.run import Defaults, Run
from grace.cc.improve import for_builds
from grace.core.commands import CommandFailed
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.recipe import Candidate
from grace.lock import Entry, Key
from grace.project.bisection import admit
from grace.project.build import Build, Commands, launcher_environment, object_path
from grace.project.units import TunedUnit, route_of, tune_units
from grace.toolchain.objects import object_size

_DEFAULTS = Defaults(refine="all")
_ALTERNATIVES = 8
# Held back from the budget for the tuned builds, in untuned builds and checks.
_RESERVE = 4

log = logging.getLogger(__name__)


class Artifact(msgspec.Struct, frozen=True):
    path: str
    baseline: int
    tuned: int


class Project(msgspec.Struct, frozen=True):
    """`failed_check` names the sources whose best candidate broke the build or its tests."""

    lock: str
    units: list[Tuned | Failed]
    artifact: Artifact | None
    failed_check: list[str]


def _artifact_size(path: StrPath, build: Build) -> int:
    toolchain = route_of(next(iter(build.units.values()))).toolchain
    try:
        return object_size(Path(path).read_bytes(), toolchain.tool("llvm-size"))
    except OSError as error:
        raise InputError(f"--artifact {path}: {error.strerror}") from None
    except CommandFailed:
        raise InputError(f"--artifact {path}: not an executable, a library or an object") from None


def _judged(
    units: Sequence[TunedUnit],
    build: Build,
    suspects: dict[Key, tuple[str, ...]],
    progress: Progress,
) -> dict[Key, Entry]:
    """An entry for every unit, such that the build and its tests pass.

    `suspects` once failed tests that this run does not have, so they keep clang's own object.
    """
    by_key = {unit.served.key: unit for unit in units}
    offers = {key: unit.entries() for key, unit in by_key.items() if key not in suspects}
    rejected = {key: list(suspects.get(key, ())) for key in by_key}
    trials = itertools.count()

    def passes(entries: Sequence[Entry]) -> bool:
        done = next(trials)
        progress("testing the tuned build", done, done + 1)
        return build.passes(entries)

    def alternatives(failed: Entry) -> Iterator[Entry]:
        for entry in itertools.chain([failed], itertools.islice(offers[failed.key], _ALTERNATIVES)):
            if entry is not failed:
                yield entry
            rejected[entry.key].append(" ".join(entry.recipe.genes if entry.recipe else ()))

    winners = [entry for entries in offers.values() for entry in itertools.islice(entries, 1)]
    admitted = {entry.key: entry for entry in admit(winners, passes, alternatives)}
    return {
        key: msgspec.structs.replace(
            admitted.get(key) or unit.entry(None), failed_check=tuple(rejected[key])
        )
        for key, unit in by_key.items()
    }


def _still_wanted(previous: dict[Key, Entry], path: Path, seen: Sequence[Key]) -> list[Entry]:
    """Entries of units that this build did not compile, such as those of another target."""
    compiled = {(key.source, key.target) for key in seen}
    return [
        entry
        for entry in previous.values()
        if (entry.source, entry.target) not in compiled and (path.parent / entry.source).is_file()
    ]


def tune_project(
    build: str,
    *,
    clean: str | None = None,
    check: str | None = None,
    artifact: StrPath | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Project:
    """Run in the current folder, and leave the build tuned. `options` are settings."""
    start = time.monotonic()
    settings = config.load(options)
    if settings.objective != "size":
        raise UsageError("a project is tuned for size only")
    run = Run(for_builds(settings), _DEFAULTS)
    path = Path(os.environ.get("GRACE_LOCK") or lock.FILE_NAME).absolute()
    check_writable(path)
    previous = lock.read_lock(path) if path.exists() else {}
    suspects = {k: e.failed_check for k, e in previous.items() if e.failed_check and not check}
    environment = launcher_environment(settings.llvm)

    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="grace-")))
        (scratch / "session").mkdir()
        builder = Build(Commands(build, clean, check), environment, path, scratch / "session")
        progress("building untuned", 0, 1)
        builder.survey()
        progress("building untuned", 1, 1)
        before = _artifact_size(artifact, builder) if artifact else 0

        served = list(builder.units.values())
        deadline = settings.budget and start + settings.budget - _RESERVE * builder.seconds
        results = tune_units(run, served, deadline, scratch, stack, progress)
        units = [result for result in results if isinstance(result, TunedUnit)]
        try:
            entries = _judged(units, builder, suspects, progress)
        except BaseException:
            builder.abandon()
            raise

        lock.write_lock(
            path, [*entries.values(), *_still_wanted(previous, path, list(builder.units))]
        )
        # Now that the lock file exists, the dependency files can name it.
        progress("building from the lock file", 0, 1)
        final = builder.install(entries.values(), also=() if previous else builder.units)
        if final.status != 0:
            raise InputError(f"the build from {path.name} {final.describe()}")
        progress("building from the lock file", 1, 1)
        sizes = (
            Artifact(str(artifact), before, _artifact_size(artifact, builder)) if artifact else None
        )

    if any(key.source.startswith("..") for key in entries) and "GRACE_LOCK" not in os.environ:
        log.warning("some sources lie outside %s; set GRACE_LOCK for them to find it", path.parent)
    records: list[Tuned | Failed] = []
    for unit, result in zip(served, results, strict=True):
        if isinstance(result, InputError):
            records.append(Failed(unit.key.source, str(result)))
            continue
        entry = entries[unit.key]
        winner = Candidate(entry.recipe, entry.tuned) if entry.recipe else None
        records.append(result.search.record(winner, object_path(unit), written=True))
    guilty = [entry.source for entry in entries.values() if entry.failed_check]
    return Project(str(path), records, sizes, guilty)
