"""Shares the bytes of an ELF object out among its functions, each of which has a section group."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from grace.toolchain import elf
from grace.toolchain.elf import Elf
from grace.toolchain.objects import relaxed_bytes

_CONSTANT_POOL = ".rodata.cst"
_SHORTEST_ENTRY = 17


class Share(NamedTuple):
    """A function's code, tables and unwind entry in bytes, and the symbols that it refers to."""

    size: int
    references: frozenset[str]


def shares(data: bytes, *, linked: bool) -> dict[str, Share]:
    """`linked` is as for `object_size`."""
    file = Elf(data)
    sections, symbols = file.sections, file.symbols
    owners = {index: name for name, members in file.groups() for index in members}
    sizes: Counter[str] = Counter()
    referred: defaultdict[str, set[int]] = defaultdict(set)
    for index, name in owners.items():
        section = sections[index]
        if section.flags & elf.ALLOC and not (linked and section.flags & elf.LINK_ORDER):
            sizes[name] += section.size
    for table in file.relocation_tables():
        if table.info in owners:
            referred[owners[table.info]].update(r.symbol for r in file.relocations(table))
            sizes[owners[table.info]] -= relaxed_bytes(file, table) if linked else 0
        elif sections[table.info].name == ".eh_frame":
            described = {r.offset: symbols[r.symbol].section for r in file.relocations(table)}
            for start, size in _unwind_entries(file, sections[table.info]):
                # An entry names its function after its length and a pointer to its common part.
                if owner := owners.get(described.get(start + 8, -1)):
                    sizes[owner] += size

    def share(name: str) -> Share:
        targets = [symbols[number] for number in referred[name]]
        homes = (sections[s.section].name for s in targets if s.section > 0)
        pooled = (home.removeprefix(_CONSTANT_POOL) for home in homes)
        constants = sum(int(size) for size in pooled if size.isdecimal())
        names = frozenset(s.name for s in targets if s.binding != elf.LOCAL)
        return Share(sizes[name] + constants, names)

    return {name: share(name) for name in sizes}


def _unwind_entries(file: Elf, section: elf.Section) -> Iterator[tuple[int, int]]:
    """Where each starts, and its size without the further padding that the last one gets."""
    start, data = 0, file.contents(section)
    while start < section.size:
        end = start + 4 + struct.unpack_from(f"{file.order}I", data, start)[0]
        used = max(len(data[start:end].rstrip(b"\0")), _SHORTEST_ENTRY)
        yield start, used + -used % 4
        start = end
