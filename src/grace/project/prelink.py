"""Leaves the passes of an LTO build's compiles to its link, which cannot undo what they do."""

from collections.abc import Sequence
from pathlib import Path

from grace.core import arguments
from grace.core.recipe import Recipe
from grace.lock import Entry, source_digest
from grace.project.build import Build
from grace.project.units import route_of


def defer(build: Build, kept: Sequence[Entry]) -> list[Entry]:
    """Rebuild with no passes in the C compiles, and return their entries; none if that fails.

    C++ keeps its passes, since a link that is not tuned cannot lower a coroutine.
    """
    entries = [
        Entry(
            *unit.key,
            llvm=route_of(unit).toolchain.version,
            source_sha256=source_digest(Path(unit.directory, unit.source)),
            baseline=0,
            tuned=0,
            recipe=Recipe(()),
            kind="prelink",
        )
        for unit in build.of_kind("prelink")
        if unit.source.endswith(".c")
        and arguments.language(unit.flags) in (None, "c")
        and "++" not in " ".join((Path(unit.compiler).name, *unit.flags))
    ]
    if entries and build.install([*kept, *entries]).status == 0:
        return entries
    build.install(kept)
    return []
