"""The stack: frames as the code generator reports them, and how deep chains of calls make it."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import msgspec

from grace.core.calls import INDIRECT, CallGraph, components, is_recursive
from grace.core.outline import is_helper
from grace.core.triples import is_bare_metal

BARE_METAL_GROWTH = 64
_REMARK = re.compile(r"(\d+) stack bytes in function '(.*?)'(?: \[|$)", re.MULTILINE)
_WARNING = re.compile(r"stack frame size \((\d+)\) exceeds limit .*? in (?:function )?'(.*)'")
_USAGE = re.compile(r":([^:\n]+)\t(\d+)\t(?:static|dynamic)")
_ANYWHERE = " "  # no symbol's name

Unknown = Literal["recursion", "indirect call"]
# For a function: the most stack in use anywhere beneath it, and at its calls out of the module.
Depths = dict[str, int]


def frames_in(remarks: str) -> dict[str, int]:
    sized = (*_REMARK.findall(remarks), *_WARNING.findall(remarks))
    named = [*((name, size) for size, name in sized), *_USAGE.findall(remarks)]
    return {name: int(size) for name, size in named}


def limit(chosen: int | None, triple: str) -> int | None:
    """The bytes by which the stack may grow."""
    return BARE_METAL_GROWTH if chosen is None and is_bare_metal(triple) else chosen


def former_size(function: str, frames: Mapping[str, int]) -> int:
    """A clone such as f.specialized.1 is held to f. One that was inlined everywhere had none."""
    return frames.get(function, frames.get(function.partition(".")[0], 0))


def growth(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    """The bytes by which each frame, or each depth, has grown, the most first."""
    changes = ((name, size - former_size(name, before)) for name, size in after.items())
    return dict(sorted((c for c in changes if c[1] > 0), key=lambda change: -change[1]))


class Usage:
    """What one build's functions take of the stack. A recursion counts as its largest frame."""

    def __init__(self, graph: CallGraph, frames: Mapping[str, int]) -> None:
        self.graph, self.frames = graph, frames
        self.recursive: set[str] = set()
        self._depths: dict[str, Depths] = {}
        self._unknown: dict[str, Unknown] = {}
        self._members: dict[str, list[str]] = {}
        for component in components(graph):
            self._add(component)

    def _callees(self, component: list[str]) -> set[str]:
        return {callee for name in component for callee in self.graph[name].calls} - {*component}

    def _add(self, component: list[str]) -> None:
        beneath, callees = {_ANYWHERE: 0}, self._callees(component)
        for callee in callees:
            # A helper's stack is small, and calls of helpers come and go with the passes.
            is_out = callee not in self.graph and not is_helper(callee)
            for where, depth in self._depths.get(callee, {callee: 0} if is_out else {}).items():
                beneath[where] = max(depth, beneath.get(where, 0))
        own = max(self.frames.get(name, 0) for name in component)
        depths = {where: own + depth for where, depth in beneath.items()}
        self._depths |= dict.fromkeys(component, depths)
        self._members |= dict.fromkeys(component, component)
        causes: list[Unknown] = [self._unknown[c] for c in callees if c in self._unknown]
        if INDIRECT in callees:
            causes.append("indirect call")
        if is_recursive(self.graph, component):
            self.recursive.update(component)
            causes.append("recursion")
        if causes:
            self._unknown |= dict.fromkeys(component, max(causes))

    @property
    def entries(self) -> dict[str, Depths]:
        return {name: self._depths[name] for name, node in self.graph.items() if node.is_entry}

    def growth_over(self, baseline: "Usage") -> dict[str, int]:
        """The bytes by which the deepest chain from each entry has grown."""
        before = {name: depths[_ANYWHERE] for name, depths in baseline.entries.items()}
        return growth(before, {e: d[_ANYWHERE] for e, d in self.entries.items() if e in before})

    @property
    def unknown(self) -> dict[str, Unknown]:
        """Each entry whose true depth cannot be told, and why."""
        return {name: self._unknown[name] for name in self.entries if name in self._unknown}

    def chain(self, function: str | None, where: str) -> Iterator[str]:
        """The functions on the deepest way from `function` to `where`."""
        while function:
            yield from (component := self._members[function])
            onward = (
                c for c in sorted(self._callees(component)) if where in self._depths.get(c, ())
            )
            function = max(onward, key=lambda callee: self._depths[callee][where], default=None)


class Excess(NamedTuple):
    """`culprits` are the functions whose frames have grown on the chains that are too deep."""

    detail: str
    culprits: tuple[str, ...]


class StackLimit(msgspec.Struct, frozen=True, array_like=True):
    """The baseline's `frames` and the depths of its `entries`, and the `growth` allowed on them."""

    growth: int
    frames: dict[str, int]
    entries: dict[str, Depths] = {}

    def excess(self, usage: Usage) -> Excess | None:
        grown = growth(self.frames, usage.frames)
        # A recursion repeats its frames any number of times, so each is bounded by itself.
        over = {f: grown[f] for f in sorted(usage.recursive) if grown.get(f, 0) > self.growth}
        suspects = {*over}
        for entry, depths in usage.entries.items():
            before = self.entries.get(entry, {})
            for where, depth in depths.items() if before else ():
                if (more := depth - before.get(where, before[_ANYWHERE])) > self.growth:
                    over[entry] = max(more, over.get(entry, 0))
                    suspects.update(usage.chain(entry, where))
        if not over:
            return None
        worst = max(over, key=over.__getitem__)
        detail = f"the stack of {worst} grows by {over[worst]} bytes"
        return Excess(detail, tuple(name for name in grown if name in suspects))
