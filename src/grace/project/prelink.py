"""Options for the compiles of an LTO build. The link cannot undo what their passes have done."""

import time
from collections.abc import Sequence

from grace.cc.session import Served
from grace.core.catalogue import Genes
from grace.core.recipe import Recipe
from grace.lock import Entry
from grace.project.build import Build, object_path
from grace.project.units import route_of
from grace.toolchain.objects import object_size

# These keep a pass from trading size for speed. Inlining is left to the link.
_CANDIDATES: tuple[Genes, ...] = (
    ("-disable-licm-promotion=true", "-indvars-widen-indvars=false"),
    ("-inline-threshold=-25",),
    ("-enable-load-pre=false", "-enable-pre=false"),
)


def choose(build: Build, link: Served, kept: Sequence[Entry], deadline: float) -> list[Entry]:
    """Add each candidate that shrinks the image, and leave the build with the result."""
    toolchain = route_of(link).toolchain

    def entries(options: Genes) -> list[Entry]:
        units = build.of_kind("prelink") if options else []
        recipe = Recipe(tuple(sorted(options)))
        return [
            Entry(*u.key, toolchain.version, "", 0, 0, recipe=recipe, kind="prelink") for u in units
        ]

    def flash() -> int:
        return object_size(object_path(link).read_bytes(), toolchain.tool("llvm-size"))

    chosen: Genes = ()
    least = flash()
    for options in _CANDIDATES if build.of_kind("prelink") else ():
        if time.monotonic() + build.seconds > deadline:
            break
        if build.install([*kept, *entries(chosen + options)]).status == 0 and flash() < least:
            chosen, least = chosen + options, flash()
    build.install([*kept, *entries(chosen)])
    return entries(chosen)
