"""The sections, symbols and relocations of an ELF file.

Every trial's object is read, and `pyelftools` would take longer over that than many trials do.
"""

import functools
import struct
from collections.abc import Iterator
from typing import NamedTuple

WRITE, ALLOC, EXECUTE, LINK_ORDER, GROUP = 1, 2, 4, 0x80, 0x200
SYMBOL_TABLE, STRING_TABLE, RELA, NO_BITS, REL, DYNAMIC_SYMBOLS = 2, 3, 4, 8, 9, 11
LOCAL, WEAK = 0, 2
OBJECT, FUNCTION, SECTION, FILE = 1, 2, 3, 4
UNDEFINED = 0
_RELOCATABLE, _MIPS, _GROUP_TABLE = 1, 8, 17
_FIRST_RESERVED, _EXTENDED, _EXTENDED_INDICES = 0xFF00, 0xFFFF, 18


class Section(NamedTuple):
    name: str
    kind: int
    flags: int
    address: int
    start: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
    """`section` is an index into the sections, or negative for an absolute or common symbol."""

    name: str
    value: int
    size: int
    binding: int
    kind: int
    visibility: int
    section: int


class Relocation(NamedTuple):
    """`addend` is None where the target keeps it in the section's own bytes."""

    offset: int
    kind: int
    symbol: int
    addend: int | None


def is_elf(data: bytes) -> bool:
    return data.startswith(b"\x7fELF")


class Elf:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.order = "<" if data[5] == 1 else ">"
        self._is_wide = data[4] == 2
        self._word = "Q" if self._is_wide else "I"
        self.word_size = 8 if self._is_wide else 4
        kind, self.machine = struct.unpack_from(f"{self.order}16xHH", data)
        [self.flags] = struct.unpack_from(f"{self.order}I", data, 24 + 3 * self.word_size)
        self.is_linked = kind != _RELOCATABLE

    def _string(self, at: int) -> str:
        return self.data[at : self.data.index(0, at)].decode(errors="replace")

    def _rows(self, layout: str, section: Section) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack(self.order + layout, self.contents(section))

    def contents(self, section: Section) -> bytes:
        end = section.start + section.size
        return b"" if section.kind == NO_BITS else self.data[section.start : end]

    def word_at(self, section: Section, offset: int) -> int:
        layout = self.order + self._word
        return int(struct.unpack_from(layout, self.data, section.start + offset)[0])

    @functools.cached_property
    def sections(self) -> list[Section]:
        # e_entry, e_phoff, e_shoff, then past e_flags and three halves to the table's shape.
        header = f"{self.order}24x3{self._word}10x3H"
        *_, table, stride, count, names = struct.unpack_from(header, self.data)
        if not table:
            return []
        row = struct.Struct(f"{self.order}2I4{self._word}2I")
        first = row.unpack_from(self.data, table)  # it holds what is too large for the header
        rows = [row.unpack_from(self.data, table + n * stride) for n in range(count or first[5])]
        strings = rows[first[6] if names == _EXTENDED else names][4]
        return [Section(self._string(strings + name), *rest) for name, *rest in rows]

    @functools.cached_property
    def symbols(self) -> list[Symbol]:
        return self.symbols_of(SYMBOL_TABLE)

    def symbols_of(self, table_kind: int) -> list[Symbol]:
        tables = {section.kind: section for section in self.sections}
        if not (table := tables.get(table_kind)):
            return []
        more = tables.get(_EXTENDED_INDICES)
        extended = [index for (index,) in self._rows("I", more)] if more else []
        strings, symbols = self.sections[table.link].start, []
        for number, row in enumerate(self._rows("IBBHQQ" if self._is_wide else "3IBBH", table)):
            info, other, index, value, size = row[1:] if self._is_wide else (*row[3:], *row[1:3])
            if index >= _FIRST_RESERVED:
                index = extended[number] if index == _EXTENDED else -1
            name = self._string(strings + row[0])
            symbols.append(Symbol(name, value, size, info >> 4, info & 15, other & 3, index))
        return symbols

    def groups(self) -> Iterator[tuple[str, list[int]]]:
        """Each section group's name, and the indices of its sections."""
        for section in self.sections:
            if section.kind == _GROUP_TABLE:
                _, *members = (index for (index,) in self._rows("I", section))
                yield self.symbols[section.info].name, members

    def relocation_tables(self) -> Iterator[Section]:
        return (section for section in self.sections if section.kind in (REL, RELA))

    def relocations(self, table: Section) -> Iterator[Relocation]:
        is_swapped = (self.machine, self._is_wide, self.order) == (_MIPS, True, "<")
        bits = 32 if self._is_wide else 8
        layout = 2 * self._word + (self._word.lower() if table.kind == RELA else "")
        for offset, info, *addend in self._rows(layout, table):
            kind, symbol = info % (1 << bits), info >> bits
            if is_swapped:
                kind, symbol = symbol, kind
            yield Relocation(offset, kind, symbol, next(iter(addend), None))
