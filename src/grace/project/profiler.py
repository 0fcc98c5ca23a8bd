"""Takes a profile: builds instrumented through the launcher, runs the workload, and merges."""

import logging
import re
import shutil
from collections import Counter
from pathlib import Path

from grace.core.commands import first_error, run_tool
from grace.core.errors import CommandFailed, ToolchainError
from grace.core.shell import OWN_STATUSES
from grace.project.build import Build
from grace.project.site import Site
from grace.routes.profile import writing_flags
from grace.toolchain import managed
from grace.toolchain.model import Toolchain

_FILE_VARIABLE = "LLVM_PROFILE_FILE"
_RECORD = re.compile(r"(.+\n# Func Hash:\n\d+)\n.*\n\d+\n# Counter Values:\n((?:\d+\n)+)")
_TOLERATED_LOSS = 0.01

log = logging.getLogger(__name__)


def take_profile(build: Build, toolchain: Toolchain, folder: Path) -> bytes | None:
    """None, with a warning, where that is impossible. The build's outputs are gone afterwards."""
    site = build.site
    try:
        if toolchain.prefix.resolve() in map(Path.resolve, managed.installed_prefixes()):
            managed.install(toolchain.major)  # an earlier release installed no profile runtime
        merger = toolchain.tool("llvm-profdata")
        with site.session.passing_through():
            try:
                return _merged(site, merger, folder).read_bytes()
            finally:
                site.discard_outputs()
    except (CommandFailed, ToolchainError) as error:
        log.warning("tuning without a profile: %s", error)
        return None


def _count(site: Site, raw: Path, *, is_mapped: bool) -> None:
    """Build instrumented, and have the workload write its counts into the folder `raw`."""
    site.discard_outputs()
    with site.session.adding(*writing_flags(str(raw), is_mapped=is_mapped)):
        built = site.build()
    if built.status != 0:
        lacks_runtime = "clang_rt.profile" in built.last_output
        cause = "clang has no profile runtime for this target (Debian: libclang-rt-N-dev)"
        cause = cause if lacks_runtime else first_error(built.last_output)
        raise CommandFailed(f"the instrumented build fails: {cause}")
    shutil.rmtree(raw, ignore_errors=True)  # of the programs that the build itself ran
    file = raw / ("%m%c.profraw" if is_mapped else "%m.profraw")
    done = site.workload(site.commands.limit_s, {_FILE_VARIABLE: str(file)})
    if done.status not in OWN_STATUSES:
        raise CommandFailed(f"on the instrumented build, --run {done.describe()}")


def _merged(site: Site, merger: str, folder: Path) -> Path:
    """The workload is counted twice, since neither way sees everything.

    Counts that are written at exit miss a process that forks and calls `_exit`, or is killed.
    Those that are mapped to a file miss the targets of indirect calls.
    """
    ways = (folder / "at-exit", folder / "mapped")
    _count(site, ways[0], is_mapped=False)
    _count(site, ways[1], is_mapped=True)
    at_exit, mapped = counts = [_counts(merger, raw) for raw in ways]
    if not at_exit and not mapped:
        raise CommandFailed(
            "--run wrote no counts; it must start a program that the build links through $CC, on "
            "this machine"
        )
    is_whole = (mapped - at_exit).total() <= _TOLERATED_LOSS * mapped.total()
    sources = [raw for raw, found in zip(ways, counts, strict=True) if found]
    merged = folder / "merged.profdata"
    run_tool(
        [merger, "merge", "--failure-mode=all", *sources[: 1 if is_whole else 2], "-o", merged]
    )
    return merged


def _counts(merger: str, raw: Path) -> Counter[str]:
    """The sum of each function's counters, where it ran."""
    try:
        text = run_tool([merger, "merge", "--failure-mode=all", "--text", raw, "-o", "-"])
    except CommandFailed:
        return Counter()
    return +Counter({name: sum(map(int, values.split())) for name, values in _RECORD.findall(text)})
