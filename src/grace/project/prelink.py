"""Leaves the passes of an LTO build's compiles to its link, which cannot undo what they do."""

from collections.abc import Callable, Sequence

import msgspec

from grace.building.builder import Executor
from grace.core.recipe import Recipe
from grace.lock import LockEntry
from grace.project.build import Build
from grace.project.serving import bare_entry, route_of


def defer(build: Build, kept: Sequence[LockEntry], is_fit: Callable[[], bool]) -> list[LockEntry]:
    """Rebuild with no passes in the compiles, and return their entries.

    There are none if that fails, or if the link `is_fit` no longer.
    """
    routes = [(unit, route_of(unit)) for unit in build.lto_compiles]
    entries = [
        msgspec.structs.replace(
            bare_entry(unit.key, route, 0), recipe=Recipe(()), proven=intent.digest
        )
        for unit, route in routes
        if route.deferring_flags((intent := route.intent(Executor(route))).mandate)
    ]
    if entries and build.install([*kept, *entries]).status == 0 and is_fit():
        return entries
    build.install(kept)
    return []
