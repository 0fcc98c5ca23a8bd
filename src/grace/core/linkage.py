"""A linkage: what a link chose, on which a program's meaning depends as much as on its code."""

from collections.abc import Iterator

import msgspec

from grace.core import reasons
from grace.core.outline import Breach, Names


class Linkage(msgspec.Struct, frozen=True):
    """The archive `members`, the `constructors` in order, and which definition each symbol got."""

    members: frozenset[str] = frozenset()
    constructors: Names = ()
    definitions: dict[str, str] = {}

    def breaches(self, candidate: "Linkage") -> Iterator[Breach]:
        for member in sorted(self.members ^ candidate.members):
            yield Breach(reasons.OTHER_MEMBERS, member)
        if self.constructors != candidate.constructors:
            yield Breach(reasons.OTHER_CONSTRUCTORS, ", ".join(candidate.constructors) or "none")
        for name, definition in candidate.definitions.items():
            if self.definitions.get(name, definition) != definition:
                yield Breach(reasons.OTHER_DEFINITION, f"{name}, {definition}")
