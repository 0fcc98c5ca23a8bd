"""Takes a profile: has a program built instrumented, runs its workload, and merges the counts."""

import logging
import re
import shutil
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from grace.building.builder import Executor
from grace.core.catalogue import Genes
from grace.core.commands import first_error, run_tool
from grace.core.errors import CommandFailed, ToolchainError
from grace.core.shell import OWN_STATUSES, Finished
from grace.routes.profile import writing_flags
from grace.routes.route import Route
from grace.toolchain import managed
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import profile_options

_FILE_VARIABLE = "LLVM_PROFILE_FILE"
_RECORD = re.compile(r"(.+\n# Func Hash:\n\d+)\n.*\n\d+\n# Counter Values:\n((?:\d+\n)+)")
_TOLERATED_LOSS = 0.01

log = logging.getLogger(__name__)


class Instrumentable(NamedTuple):
    """The program to profile, which the user knows by that `description`.

    `build` takes more flags for its compiles and for its links, and `run` more variables.
    """

    description: str
    build: Callable[[list[str], list[str]], Finished]
    run: Callable[[Mapping[str, str]], Finished]


def take_profile(program: Instrumentable, toolchain: Toolchain, folder: Path) -> bytes | None:
    """None, with a warning, where that is impossible."""
    try:
        if toolchain.prefix.resolve() in map(Path.resolve, managed.installed_prefixes()):
            managed.install(toolchain.major)  # an earlier release installed no profile runtime
        return _merged(program, toolchain.tool("llvm-profdata"), folder).read_bytes()
    except (CommandFailed, ToolchainError) as error:
        log.warning("tuning without a profile: %s", error)
        return None


def options_for(route: Route) -> Genes:
    """Those that come with a profile, less any that the user's flags have set."""
    mandate = route.intent(Executor(route)).mandate
    return tuple(filter(mandate.permits, profile_options(route.toolchain)))


def _count(program: Instrumentable, raw: Path, *, is_mapped: bool) -> None:
    """Build instrumented, and have the workload write its counts into the folder `raw`."""
    built = program.build(*writing_flags(str(raw), is_mapped=is_mapped))
    if built.status != 0:
        lacks_runtime = "clang_rt.profile" in built.last_output
        cause = "clang has no profile runtime for this target (Debian: libclang-rt-N-dev)"
        cause = cause if lacks_runtime else first_error(built.last_output)
        raise CommandFailed(f"the instrumented build fails: {cause}")
    shutil.rmtree(raw, ignore_errors=True)  # of the programs that the build itself ran
    file = raw / ("%m%c.profraw" if is_mapped else "%m.profraw")
    done = program.run({_FILE_VARIABLE: str(file)})
    if done.status not in OWN_STATUSES:
        raise CommandFailed(f"on the instrumented build, --run {done.describe()}")


def _merged(program: Instrumentable, merger: str, folder: Path) -> Path:
    """The workload is counted twice, since neither way sees everything.

    Counts that are written at exit miss a process that forks and calls `_exit`, or is killed.
    Those that are mapped to a file miss the targets of indirect calls.
    """
    ways = (folder / "at-exit", folder / "mapped")
    _count(program, ways[0], is_mapped=False)
    _count(program, ways[1], is_mapped=True)
    at_exit, mapped = counts = [_counts(merger, raw) for raw in ways]
    if not at_exit and not mapped:
        raise CommandFailed(
            f"--run wrote no counts; it must start {program.description}, on this machine"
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
