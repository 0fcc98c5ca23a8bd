"""Cheap wins in size that a build lacks. They are only named: the user's flags are the user's."""

from collections.abc import Iterator

from grace.building.builder import Executor
from grace.cc.session import Served
from grace.core import arguments
from grace.core.errors import CommandFailed
from grace.core.triples import gives_elf
from grace.project.build import Build
from grace.project.serving import route_of
from grace.routes.intent import DryRun


def hints_for(build: Build) -> list[str]:
    compiles = [*build.compiles, *build.lto_compiles]
    links = " ".join(flag for link in build.site.links.values() for flag in link.flags)
    return list(_hints(max(compiles, key=lambda unit: unit.seconds), links)) if compiles else []


def _hints(unit: Served, links: str) -> Iterator[str]:
    route = route_of(unit)
    try:  # defaults differ by target and release, so ask the driver what it will do
        dry_run = DryRun(route.plain(unit.step.output), Executor(route))
    except CommandFailed:
        return
    settings, has_lto = dry_run.text, not route.has_module
    if arguments.level(unit.step.flags) == "Os":
        yield "compile with -Oz, which is usually smaller than -Os"
    if gives_elf(dry_run.triple):
        if not has_lto:
            yield "compile and link with -flto -fuse-ld=lld; GRACE then tunes the link"
        lacks = [f for f in ("-ffunction-sections", "-fdata-sections") if f not in settings]
        steps = [f"compile with {' '.join(lacks)}"] if lacks and not has_lto else []
        steps += ["link with -Wl,--gc-sections"] if links and "-gc-sections" not in links else []
        if steps:
            yield f"{' and '.join(steps)}, so that the linker drops unused code"
    if "-mframe-pointer=none" not in settings and "-apple-" not in settings:
        yield "compile with -fomit-frame-pointer, unless a debugger or profiler needs frame chains"
    if "-funwind-tables=" in settings and "-fexceptions" not in settings:
        yield "compile with -fno-asynchronous-unwind-tables, unless the program walks its stack"
