"""Reads a linkage: from lld's reports on a link, or from the image that any linker wrote."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from grace.core.linkage import GENERATED, Linkage
from grace.core.outline import unnumbered
from grace.toolchain import elf
from grace.toolchain.elf import Elf
from grace.toolchain.outlining import CONSTRUCTORS

# An output section's name starts its column, and an input section's is indented by eight.
_SECTION = re.compile(r"^ *(?:[0-9a-f]+ +){3}\d+ (?:(\S+)| {8}(\S.*):\((\S+)\))$", re.MULTILINE)
_DEFINITION = re.compile(r"^(\S+) +(.+)$", re.MULTILINE)
_CROSS_REFERENCES = "\nCross Reference Table\n"
# The objects that LTO generates are named after the image, and a source's object by chance.
_BY_LTO = re.compile(r".*(\.lto\.(.*\.)?o|lto\.tmp)")
# The source that an image names for a merged module, of LLVM's LTO or of rustc's.
_MERGED = re.compile(r"ld-temp\.o|.*-cgu\.\d+")
_TEMPORARY = re.compile(r"(-[0-9a-f]{6}|(?<=/cc)\w{6})\.o$")


class Placed(NamedTuple):
    """An input section of a link."""

    file: str
    section: str
    output: str


def without_chance(file: str) -> str:
    return _TEMPORARY.sub(".o", file)


def _stable(file: str) -> str:
    return GENERATED if _BY_LTO.fullmatch(file) else without_chance(file)


def linkage_of(
    members: frozenset[str], placed: Sequence[Placed], definitions: dict[str, str]
) -> Linkage:
    """The order of the constructors within the LTO code is for its outline to show."""
    tables = (f"{p.file}:{p.section}" for p in placed if CONSTRUCTORS.fullmatch(p.section))
    runs = ((name, [*run]) for name, run in itertools.groupby(tables))
    constructors = (n for name, run in runs for n in (run[:1] if GENERATED in name else run))
    placements = {p.section: p.output for p in placed if p.file == GENERATED}
    return Linkage(members, tuple(constructors), definitions, placements)


def extractions(report: str) -> list[list[str]]:
    """From `--why-extract`: the file that asked, the archive member and the symbol."""
    return [line.split("\t") for line in report.splitlines()[1:]]


def reported_linkage(link_map: str, why_extract: str, merged: frozenset[str]) -> Linkage:
    """`link_map` is from `-Map` with `--cref`, which lists a symbol's defining file first.

    `merged` are the members whose bitcode came in through a tuned module.
    """
    layout, _, references = link_map.partition(_CROSS_REFERENCES)
    placed, output = [], ""
    for heading, file, section in _SECTION.findall(layout):
        output = heading or output
        placed += [Placed(_stable(file), section, output)] * bool(file)
    symbols = _DEFINITION.findall(references)[1:]  # past the heading
    members = merged.union(member for _, member, _ in extractions(why_extract))
    return linkage_of(members, placed, {symbol: _stable(file) for symbol, file in symbols})


def has_merged_code(image: Elf) -> bool:
    return any(_MERGED.fullmatch(s.name) for s in image.symbols if s.kind == elf.FILE)


def image_linkage(image: Elf, *, by_file: bool = True) -> Linkage:
    """An image does not name its archive members, and a stripped one not its constructors.

    A local constructor is known `by_file`, or else by the part of its name that a merge keeps.
    """
    definitions = {
        symbol.name: "undefined"
        if symbol.section == elf.UNDEFINED
        else ("weak" if symbol.binding == elf.WEAK else "strong")
        for symbol in image.symbols
        if symbol.binding != elf.LOCAL
    }
    names = (n if by_file else unnumbered(n.rpartition(":")[2]) for n in _constructors(image))
    return Linkage(frozenset(), tuple(names), definitions)


def _constructors(image: Elf) -> Iterator[str]:
    names: dict[int, str] = {}
    file = ""
    for symbol in image.symbols:
        if symbol.kind == elf.FILE:
            file = symbol.name
        elif symbol.kind == elf.FUNCTION:
            name = f"{file}:{symbol.name}" if symbol.binding == elf.LOCAL else symbol.name
            names[symbol.value] = min(name, names.get(symbol.value, name))
    # In a position-independent image the loader fills the table in.
    filled = {r.offset: r.addend for t in image.relocation_tables() for r in image.relocations(t)}
    for table in (s for s in image.sections if CONSTRUCTORS.fullmatch(s.name)):
        for at in range(0, table.size - image.word_size + 1, image.word_size):
            yield names.get(filled.get(table.address + at) or image.word_at(table, at), "?")


def symbols_at_hand(image: Elf) -> set[str]:
    """What the image defines or imports already, so that one more reference costs nothing."""
    # A link makes a hidden symbol local.
    visible = (s for s in image.symbols if s.binding != elf.LOCAL or s.visibility)
    defined = (s for s in visible if s.section != elf.UNDEFINED)
    imported = (s for s in image.symbols_of(elf.DYNAMIC_SYMBOLS) if s.binding != elf.WEAK)
    return {symbol.name for symbol in (*defined, *imported) if symbol.name}
