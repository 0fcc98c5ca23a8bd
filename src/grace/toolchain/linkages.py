"""Reads a linkage: from lld's reports on a link, or from the image that any linker wrote."""

import re
from collections.abc import Iterator

from grace.core.linkage import Linkage
from grace.toolchain import elf
from grace.toolchain.elf import Elf
from grace.toolchain.outlining import CONSTRUCTORS

_INPUT_SECTION = re.compile(r"^ *(?:[0-9a-f]+ +){4}(\S.*):\((\.[\w.]+)\)$", re.MULTILINE)
_DEFINITION = re.compile(r"^(\S+) +(.+)$", re.MULTILINE)
_CROSS_REFERENCES = "\nCross Reference Table\n"
# The object that LTO generates is named after the image, and a source's object by chance.
_GENERATED = re.compile(r".*(\.lto\.o|lto\.tmp)")
_TEMPORARY = re.compile(r"-[0-9a-f]{6}\.o$")


def _stable(file: str) -> str:
    return "the LTO code" if _GENERATED.fullmatch(file) else _TEMPORARY.sub(".o", file)


def extractions(report: str) -> list[list[str]]:
    """From `--why-extract`: the file that asked, the archive member and the symbol."""
    return [line.split("\t") for line in report.splitlines()[1:]]


def reported_linkage(link_map: str, why_extract: str, merged: frozenset[str]) -> Linkage:
    """`link_map` is from `-Map` with `--cref`, which lists a symbol's defining file first.

    `merged` are the members whose bitcode came in through a tuned module.
    """
    layout, _, references = link_map.partition(_CROSS_REFERENCES)
    inputs = _INPUT_SECTION.findall(layout)
    symbols = _DEFINITION.findall(references)[1:]  # past the heading
    return Linkage(
        merged.union(member for _, member, _ in extractions(why_extract)),
        tuple(f"{_stable(f)}:{name}" for f, name in inputs if CONSTRUCTORS.fullmatch(name)),
        {symbol: _stable(file) for symbol, file in symbols},
    )


def image_linkage(image: Elf) -> Linkage:
    """An image does not name its archive members, and a stripped one not its constructors."""
    definitions = {
        symbol.name: "undefined"
        if symbol.section == elf.UNDEFINED
        else ("weak" if symbol.binding == elf.WEAK else "strong")
        for symbol in image.symbols
        if symbol.binding != elf.LOCAL
    }
    return Linkage(frozenset(), tuple(_constructors(image)), definitions)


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
