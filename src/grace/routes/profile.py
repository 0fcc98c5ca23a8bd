"""Profiles: the flags that make clang write or read one, and how `opt` reads it as clang does.

A profile fits a function only in the shape that it has after the first passes of clang's pipeline.
So those passes annotate the module, and a recipe starts from what they leave.
"""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from grace.core import arguments
from grace.core.commands import Command, execute
from grace.core.errors import CommandFailed
from grace.core.mandate import Mandate
from grace.toolchain.model import Toolchain

LEVELS = ("O2", "O3")
# What clang runs only where it reads a profile.
PASSES = frozenset(
    {
        *("PGOInstrumentationUse", "PGOIndirectCallPromotion", "PGOMemOPSizeOpt"),
        *("PGOForceFunctionAttrsPass", "ControlHeightReductionPass", "RequireAnalysisPass"),
    }
)
# A static function is otherwise known by the whole path of its source, which a checkout changes.
_PORTABLE_NAMES = ("-mllvm", "-static-func-full-module-prefix=false")
# The early inliner's own limits, which the text of a pipeline cannot hold. It spares no cold call.
_EARLY_INLINER = (
    *("-inline-threshold=75", "-inlinehint-threshold=325"),
    "-inline-cold-callsite-threshold=100000",
)


class Profile(NamedTuple):
    """One that a compile at `level` reads. Unless it `is_for_ir`, the front end applies it."""

    path: str
    level: str
    is_for_ir: bool


def writing_flags(folder: str, *, is_mapped: bool = False) -> tuple[list[str], list[str]]:
    """For the compiles, and for the links. Counters that are mapped live in the file itself.

    Such a file gets no targets of indirect calls, and is unreadable if it has room for them.
    """
    generate = f"-fprofile-generate={folder}"
    mapping = ("-mllvm", "-runtime-counter-relocation", "-mllvm", "-disable-vp") * is_mapped
    return [generate, *_PORTABLE_NAMES, *mapping], [generate]


def reading_flags(path: str, options: Sequence[str] = ()) -> tuple[str, ...]:
    """An edit draws no warning, which -Werror would make the build's failure."""
    quiet = ("-mllvm", "-no-pgo-warn-mismatch", "-Wno-backend-plugin")
    return f"-fprofile-use={path}", *_PORTABLE_NAMES, *quiet, *arguments.for_llvm(options)


def reading_from(new: str, old: str, commands: Sequence[Command]) -> list[Command]:
    """The same commands, for a profile that has moved from the path `old`."""
    return [[word.replace(old, new) for word in command] for command in commands]


def annotating(
    toolchain: Toolchain, profile: Profile, mandate: Mandate, module: str, output: str
) -> Command:
    """From the front end's `module` to one that holds the counts."""
    passes = f"-passes={_opening_passes(toolchain, profile.level)},function(pgo-memop-opt)"
    flags = (*mandate.options, *_EARLY_INLINER, f"-pgo-test-profile-file={profile.path}", passes)
    return [toolchain.tool("opt"), *flags, module, "-o", output]


@functools.cache
def _opening_passes(toolchain: Toolchain, level: str) -> str:
    asking = ("-pgo-kind=pgo-instr-use-pipeline", "-profile-file=unread", "-print-pipeline-passes")
    opt = [toolchain.tool("opt"), f"-passes=default<{level}>", *asking, "-disable-output"]
    if not (found := re.match(r".*pgo-icall-prom", execute(opt).text)):
        raise CommandFailed("opt does not say where its pipeline reads a profile")
    return found[0]
