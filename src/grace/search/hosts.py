"""Hosts: the functions that remain under some decisions on inlining, and what each has taken in.

A host's size follows from its own code and its guests', so a program's size is a sum of terms of
which one decision changes few.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

from grace.core.calls import CallGraph


class Host(NamedTuple):
    name: str
    guests: frozenset[str]


class Flip(NamedTuple):
    """The reversal of the decision on one callee: the hosts that it would remove, and add."""

    callee: str
    before: tuple[Host, ...]
    after: tuple[Host, ...]

    @property
    def names(self) -> set[str]:
        return {self.callee, *(host.name for host in self.before)}


class Hosting:
    """`graph` is of the program with nothing inlined. An entry remains even if it is `inlined`."""

    def __init__(self, graph: CallGraph, inlined: Iterable[str]) -> None:
        self.graph = graph
        self.inlined: set[str] = set()
        self.callers: defaultdict[str, list[str]] = defaultdict(list)
        for caller, node in graph.items():
            for callee in node.calls.keys() & graph.keys():
                self.callers[callee].append(caller)
        for callee in inlined:
            if callee not in self._guests(callee):
                self.inlined.add(callee)

    def _guests(self, function: str) -> frozenset[str]:
        """With `function` itself, if inlining it would never end."""
        found: set[str] = set()
        pending = [function]
        while pending:
            for callee in self.graph[pending.pop()].calls:
                if callee not in found and (callee in self.inlined or callee == function):
                    found.add(callee)
                    pending.append(callee)
        return frozenset(found)

    def _remains(self, function: str) -> bool:
        return function not in self.inlined or self.graph[function].is_entry

    def _hosts(self, functions: Iterable[str]) -> tuple[Host, ...]:
        return tuple(Host(f, self._guests(f) - {f}) for f in sorted(functions) if self._remains(f))

    def above(self, callee: str) -> set[str]:
        """The functions that hold a call of it, or would but for being inlined themselves."""
        found: set[str] = set()
        pending = [callee]
        while pending:
            new = {*self.callers[pending.pop()]} - found
            found |= new
            pending += new & self.inlined
        return found

    def flip(self, callee: str) -> Flip | None:
        if callee in (touched := self.above(callee)):
            return None
        before = self._hosts({callee, *touched})
        self.inlined ^= {callee}
        after = self._hosts({callee, *touched})
        self.inlined ^= {callee}
        same = {*before} & {*after}
        return Flip(
            callee, *(tuple(h for h in hosts if h not in same) for hosts in (before, after))
        )

    def copies(self, callee: str) -> int:
        """The calls of it that the remaining functions hold, with those of their guests."""
        callers = self.callers[callee]
        return sum(
            self.graph[caller].calls[callee]
            * (self._remains(caller) + (len(self.callers[caller]) if caller in self.inlined else 0))
            for caller in callers
        )

    def instructions(self, host: Host) -> int:
        return sum(self.graph[name].instructions for name in (host.name, *host.guests))

    def companies(self, hosts: Iterable[Host], instructions: int) -> Iterator[list[Host]]:
        """Groups of about that length. In each, a callee is inlined by all hosts or by none."""
        open_groups: list[_Company] = []
        for host in hosts:
            calls = (self.graph[name].calls for name in (host.name, *host.guests))
            called = {host.name}.union(*calls) - host.guests
            group = next((g for g in open_groups if g.admits(host, called)), None)
            if not group:
                open_groups.append(group := _Company())
            group.add(host, called, self.instructions(host))
            if group.instructions >= instructions or len(open_groups) > _OPEN_COMPANIES:
                full = group if group.instructions >= instructions else open_groups[0]
                open_groups.remove(full)
                yield list(full.hosts.values())
        yield from (list(group.hosts.values()) for group in open_groups)


_OPEN_COMPANIES = 16


class _Company:
    def __init__(self) -> None:
        self.hosts: dict[str, Host] = {}
        self.instructions = 0
        self._guests: set[str] = set()
        self._called: set[str] = set()

    def admits(self, host: Host, called: Set[str]) -> bool:
        is_clear = self._guests.isdisjoint(called) and self._called.isdisjoint(host.guests)
        return is_clear and host.name not in self.hosts

    def add(self, host: Host, called: Set[str], instructions: int) -> None:
        self.hosts[host.name] = host
        self.instructions += instructions
        self._guests |= host.guests
        self._called |= called
