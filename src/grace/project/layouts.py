"""Links one build in several layouts, so that a lucky place in memory is not taken for better code.

A pad among the read-only data and before the code moves every function, with GNU ld and with lld.
"""

import logging
import random
import time
from pathlib import Path

from grace.building.builder import Executor
from grace.core.errors import CommandFailed
from grace.evaluators.clock import Workload
from grace.project.build import Build
from grace.project.serving import route_of
from grace.project.snapshots import Snapshots

# With none, these put a function at each quarter of a cache line, and in other cache sets.
_PADS = (1040, 2080, 3120)
_SOURCE = """
__attribute__((used, retain, aligned(16))) static const char data[{0}] = {{1}};
__attribute__((used, retain, aligned(16), section(".text.unlikely.pad")))
static const char code[{0}] = {{1}};
"""
# Four builds are linked in every layout. A tuned link takes a few times as long as a plain one.
_SETS, _TUNED_LINK = 4, 3

log = logging.getLogger(__name__)


class Layouts:
    """Making one links the build as it stands in each, unless all that exceeds `most_s` in a run.

    `seconds` is what one build's layouts take, and `first` runs the workload on this build's.
    """

    def __init__(self, build: Build, snapshots: Snapshots, folder: Path, most_s: float) -> None:
        self._site = build.site
        self._snapshots = snapshots
        self._rng = random.Random(0)
        self._pads = _pads(build, folder) if build.site.links else []
        own, start = snapshots.take(), time.monotonic()
        padded = self._padded(self._pads[:1])
        factor = _TUNED_LINK if build.lto_links else 1
        self.seconds = (time.monotonic() - start) * len(self._pads) * factor
        if not padded or _SETS * self.seconds > most_s:
            self._pads, self.seconds, padded = [], 0, []
        self.first = self._any_of([own, *padded, *self._padded(self._pads[1:])])

    def __len__(self) -> int:
        return 1 + len(self._pads)

    def take(self) -> Workload:
        """Each run of the result draws a layout of the build as it stands."""
        return self._any_of([self._snapshots.take(), *self._padded(self._pads)])

    def _any_of(self, workloads: list[Workload]) -> Workload:
        return lambda limit_s: self._rng.choice(workloads)(limit_s)

    def _padded(self, pads: list[Path]) -> list[Workload]:
        site, found = self._site, []
        with self._snapshots.kept():
            for pad in pads:
                site.discard_links()
                with site.session.adding((), ("-Xlinker", str(pad))):
                    if site.build().status == 0:
                        found.append(self._snapshots.take())
        return found


def _pads(build: Build, folder: Path) -> list[Path]:
    """They are compiled as one of the units is, so that they suit its target."""
    pads = []
    for unit in (*build.compiles, *build.lto_compiles)[:1]:
        route, source = route_of(unit), folder / "pad.c"
        for size in _PADS:
            source.write_text(_SOURCE.format(size))
            pads.append(folder / f"pad{size}.o")
            target = (f"--target={unit.key.target}", *(f for f in unit.step.flags if f[:2] == "-m"))
            flags = (flag for flag in target if flag != "-mllvm")
            compile_c = ("-w", "-x", "c", "-c", str(source), "-o", str(pads[-1]))
            try:
                Executor(route)([route.compiler, *flags, *compile_c])
            except CommandFailed as error:
                log.debug("the layout is not varied: %s", error)
                return []
    return pads
