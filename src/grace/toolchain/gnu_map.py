"""Reads a linkage from the map file of GNU ld."""

import re

from grace.core.linkage import GENERATED, Linkage
from grace.toolchain.linkages import Placed, linkage_of, without_chance

FROM_BITCODE = " (symbol from plugin)"
_MEMBERS = re.compile(r"^Archive member included.*\n\n((?:.+\n)*)", re.MULTILINE)
# A name that overflows its column is followed by a line break.
_EXTRACTION = re.compile(
    r"^(\S.*?)(?:\n {30}| {2,})(?:(\S.*) )?\(([^()\n]*)\)$",
    re.MULTILINE,
)
_LAYOUT, _CROSS_REFERENCES = "\nLinker script and memory map\n", "\nCross Reference Table\n"
_SECTION = re.compile(r"^( ?)([^\s*]\S*)\s+0x[0-9a-f]+ +0x[0-9a-f]+(?: (.+))?$", re.MULTILINE)
_DEFINITION = re.compile(r"^(\S+) +(.+)$", re.MULTILINE)


def extractions(link_map: str) -> list[tuple[str, str, str]]:
    """The file that asked, the archive member and the symbol."""
    table = "".join(_MEMBERS.findall(link_map))
    return [(by, member, symbol) for member, by, symbol in _EXTRACTION.findall(table)]


def gnu_linkage(link_map: str, image: str, code: str, merged: frozenset[str]) -> Linkage:
    """`link_map` is from `-Map` with `--cref`. The object `code` holds the `image`'s LTO code.

    `merged` are the members whose bitcode came in through a tuned module.
    """

    def stable(file: str) -> str:
        return {code: GENERATED, image: "the linker"}.get(file) or without_chance(file)

    layout, _, references = link_map.partition(_LAYOUT)[2].partition(_CROSS_REFERENCES)
    placed, output = [], ""
    for is_input, name, file in _SECTION.findall(layout):
        if is_input:
            placed.append(Placed(stable(file), name, output))
        else:
            output = name
    # Such a symbol is internal or gone by the time that code is generated.
    symbols = (row for row in _DEFINITION.findall(references)[1:] if FROM_BITCODE not in row[1])
    members = merged | {member for _, member, _ in extractions(link_map)}
    return linkage_of(members, placed, {symbol: stable(file) for symbol, file in symbols})
