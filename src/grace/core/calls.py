"""A call graph: which function of a module calls which."""

from collections.abc import Iterator, Mapping

import msgspec

INDIRECT = ""  # the callee of a call through a pointer


class Node(msgspec.Struct, frozen=True, array_like=True):
    """`calls` counts the calls of each callee. An entry is exported, or has its address taken."""

    instructions: int
    calls: dict[str, int]
    is_entry: bool


CallGraph = Mapping[str, Node]


def components(graph: CallGraph) -> Iterator[list[str]]:
    """The sets of functions that reach one another, callees first, by Tarjan's algorithm."""
    done = len(graph)
    lowest: dict[str, int] = {}
    open_functions: list[str] = []
    for root in graph:
        path = [] if root in lowest else [(root, iter(graph[root].calls), len(open_functions))]
        while path:
            name, callees, place = path[-1]
            if name not in lowest:
                lowest[name] = place
                open_functions.append(name)
            if new := next((c for c in callees if c in graph and c not in lowest), None):
                path.append((new, iter(graph[new].calls), len(open_functions)))
                continue
            path.pop()
            lowest[name] = min(lowest[n] for n in (name, *graph[name].calls) if n in graph)
            if lowest[name] == place:
                yield (members := open_functions[place:])
                del open_functions[place:]
                lowest.update(dict.fromkeys(members, done))


def is_recursive(graph: CallGraph, component: list[str]) -> bool:
    return len(component) > 1 or component[0] in graph[component[0]].calls
