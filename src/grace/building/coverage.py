"""Coverage: what a profile says of each function of a module."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from grace.building.builder import Executor
from grace.core.commands import execute
from grace.core.scratch import scratch_folder
from grace.ir.text import Text
from grace.routes.route import Route
from grace.toolchain.model import Toolchain

_FREQUENCIES = re.compile(r"^block-frequency-info: (.*)\n((?: - .*\n)*)", re.MULTILINE)
_COUNT = re.compile(r", count = (\d+)")
_NEVER_COUNTED = frozenset({"naked", "noprofile", "skipprofile", "optnone"})
_GROSS_ERROR = 10


class Coverage(NamedTuple):
    """`work` has the instructions that each function ran, and `calls` how often it began.

    Of all its `functions`, the profile does not fit the `unknown` ones. `lengths` has the
    instructions that each holds.
    """

    work: Mapping[str, int]
    calls: Mapping[str, int]
    functions: int
    unknown: int
    has_named_sections: bool
    lengths: Mapping[str, int]

    @property
    def total_work(self) -> int:
        return sum(self.work.values())


def coverage_in(module: str, toolchain: Toolchain) -> Coverage:
    """`module` is a file of IR that holds the counts."""
    asking = ("-S", "-strip-debug", "-disable-verify", "-passes=print<block-freq>")
    printed = execute([toolchain.tool("opt"), *asking, module])
    text = Text(printed.stdout.decode(errors="replace"))
    lengths, functions = text.block_lengths(), text.functions()
    blocks = _FREQUENCIES.findall(printed.stderr.decode(errors="replace"))
    counts = {name: [*map(int, _COUNT.findall(lines))] for name, lines in blocks}
    counts = {name: found for name, found in counts.items() if found and name in lengths}
    busiest = text.busiest_branches()
    counts = {name: _within_reason(found, busiest[name]) for name, found in counts.items()}
    countable = {name for name, f in functions.items() if not f.attributes & _NEVER_COUNTED}
    return Coverage(
        {n: sum(a * b for a, b in zip(counts[n], lengths[n], strict=False)) for n in counts},
        {name: found[0] for name, found in counts.items()},
        len(countable),
        len(countable - counts.keys()),
        text.places_code,
        {name: sum(blocks) for name, blocks in lengths.items()},
    )


def _within_reason(counts: list[int], busiest_branch: int) -> list[int]:
    """LLVM derives a block's count from the odds, so a loop that `exit` ends seems endless.

    It mends that by lowering the function's own count, which cannot go below one.
    """
    (entry, *rest), most = counts, max(counts)
    if entry > 1 or not busiest_branch or most <= _GROSS_ERROR * busiest_branch:
        return counts
    return [entry, *(count * busiest_branch // most for count in rest)]


def coverage_of(route: Route) -> Coverage:
    """Of a step that reads a profile, before its pipeline has inlined much."""
    run = Executor(route)
    with scratch_folder() as scratch:
        module, mandate = route.read_module(run, str(scratch)), route.intent(run).mandate
        commands, annotated = route.annotating(module, f"{scratch}/annotated.bc", mandate)
        for command in commands:
            run(command)
        return coverage_in(annotated, route.toolchain)
