"""A linkage: what a link chose, on which a program's meaning depends as much as on its code."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from grace.core import reasons
from grace.core.outline import Breach, Names

# Stands for the objects that LTO generates, whose names vary.
GENERATED = "the LTO code"


class Linkage(msgspec.Struct, frozen=True):
    """The archive `members`, the `constructors` in order, and which definition each symbol got.

    `placements` has the output section of each section of the LTO code.
    """

    members: frozenset[str] = frozenset()
    constructors: Names = ()
    definitions: dict[str, str] = {}
    placements: dict[str, str] = {}

    def breaches(self, candidate: "Linkage") -> Iterator[Breach]:
        for member in sorted(self.members ^ candidate.members):
            yield Breach(reasons.OTHER_MEMBERS, member)
        if self.constructors != candidate.constructors:
            yield Breach(reasons.OTHER_CONSTRUCTORS, ", ".join(candidate.constructors) or "none")
        for name, definition in candidate.definitions.items():
            if self.definitions.get(name, definition) != definition:
                yield Breach(reasons.OTHER_DEFINITION, f"{name}, {definition}")
        outputs = {*candidate.placements.values()}
        for section, output in self.placements.items():
            # A script can place ThinLTO's code by its file, and any code by its function.
            is_lost = section.startswith(".text") and output not in outputs
            if is_lost or candidate.placements.get(section, output) != output:
                yield Breach(reasons.LEAVES_SECTION, f"{section} is not in {output}")


class Evidence(NamedTuple):
    """The object that a step generates, and for a link what else it chose.

    One that `is_split` joins ThinLTO's objects, which export all that they use of one another.
    """

    code: bytes
    linkage: Linkage | None = None
    is_split: bool = False

    @classmethod
    def read(cls, code: str, linkage: Linkage | None = None, is_split: bool = False) -> "Evidence":
        return cls(Path(code).read_bytes(), linkage, is_split)
