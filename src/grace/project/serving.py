"""From a step that a launcher served to its route, and from a winner to its lock entry."""

import re

import msgspec

from grace import routes
from grace.building.unit import Unit
from grace.cc.compiler import identify
from grace.cc.session import Served
from grace.core.commands import execute
from grace.core.recipe import Candidate, Recipe
from grace.lock import Key, LockEntry
from grace.routes.route import Route
from grace.toolchain.image import Sections
from grace.toolchain.objects import code_digest


def route_of(served: Served) -> Route:
    toolchain, _ = identify(served.step)
    return routes.of_step(served.step, toolchain)


def bare_entry(key: Key, route: Route, baseline: int, searched: str = "") -> LockEntry:
    """One that keeps clang's own output."""
    return LockEntry(
        *key[:3],
        folders=key.folders,
        llvm=route.toolchain.version,
        source_sha256=route.source_digest(),
        baseline=baseline,
        tuned=baseline,
        kind=route.lock_kind,
        searched=searched,
    )


def entry_of(
    key: Key, unit: Unit, baseline: int, winner: Candidate | None, searched: str = ""
) -> LockEntry:
    route = unit.route
    entry = bare_entry(key, route, baseline, searched)
    if not winner:
        return entry
    return msgspec.structs.replace(
        entry,
        tuned=winner.cost,
        code=code_digest(unit.builder.file(winner.recipe).read_bytes()),
        needs_lowering=unit.program.facts.needs_lowering,
        recipe=winner.recipe,
        proven=unit.intent.digest,
        pinned=unit.builder.mandate.pinned,
        borrowed=unit.borrowed_symbols(winner.recipe),
        unneeded=_unneeded(unit),
        sealed=not route.is_whole_program and _is_sealed(unit, winner.recipe),
    )


def _unneeded(unit: Unit) -> tuple[str, ...] | None:
    if unit.terms.needed is None:
        return None
    defined = Sections(unit.builder.file(None).read_bytes()).defined
    return tuple(sorted(defined.keys() - unit.terms.needed))


def _is_sealed(unit: Unit, recipe: Recipe) -> bool:
    text = execute(unit.route.printing(str(unit.builder.file(recipe, ".bc")))).stdout
    return not re.search(rb"(?i)\basm .*\.inc(bin|lude)", text)
