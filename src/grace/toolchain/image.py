"""What a link keeps: of a linked ELF image, and of the objects that went into it."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from grace.core.outline import unpromoted
from grace.toolchain.elf import is_elf
from grace.toolchain.objects import object_size

# Sections of any other name, such as .init_array or a vector table's, stay unreferenced.
_COLLECTABLE = re.compile(
    r"\.(text|s?data|s?rodata|s?bss|tdata|tbss|gcc_except_table|ARM\.extab)(\..*)?"
)
_RETAIN = 0x200000
_CANNOT_UNWIND = 1


@dataclass(frozen=True)
class Image:
    """`flash` is text + data, and `ram` data + bss. Only ELF gives more than `flash`."""

    flash: int
    ram: int | None = None
    functions: Counter[str] = field(default_factory=Counter)
    symbols: frozenset[str] = frozenset()
    exported: frozenset[str] = frozenset()


def _open(data: bytes) -> Any:
    return ELFFile(io.BytesIO(data))


def _definitions(elf: Any, table: str) -> Iterator[Any]:
    symbols = (s for section in elf.iter_sections(table) for s in section.iter_symbols())
    return (s for s in symbols if s.name and s["st_shndx"] != "SHN_UNDEF")


def read_image(data: bytes, llvm_size: str) -> Image:
    flash = object_size(data, llvm_size)
    if not is_elf(data):
        return Image(flash)
    elf = _open(data)
    in_ram = SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE
    ram = sum(
        section["sh_size"]
        for section in elf.iter_sections()
        if section["sh_flags"] & in_ram == in_ram and section.name != ".relro_padding"
    )
    symbols = list(_definitions(elf, "SHT_SYMTAB"))
    functions: Counter[str] = Counter()
    for symbol in symbols:
        if symbol["st_info"]["type"] == "STT_FUNC":
            functions[unpromoted(symbol.name)] += symbol["st_size"]
    exported = frozenset(symbol.name for symbol in _definitions(elf, "SHT_DYNSYM"))
    return Image(flash, ram, functions, frozenset(s.name for s in symbols), exported)


class Sections:
    """An ELF object's sections and which refers to which, as `--gc-sections` sees them.

    Another object may define its `shared` symbols too.
    """

    def __init__(self, data: bytes) -> None:
        elf = _open(data)
        self._order: Literal["little", "big"] = "little" if elf.little_endian else "big"
        self._all = list(elf.iter_sections())
        symbols = [s for table in elf.iter_sections("SHT_SYMTAB") for s in table.iter_symbols()]
        visible = [s for s in symbols if s.name and s["st_info"]["bind"] != "STB_LOCAL"]
        self.defined = {s.name: s["st_shndx"] for s in visible if s["st_shndx"] != "SHN_UNDEF"}
        self.shared = {s.name for s in visible if s["st_info"]["bind"] != "STB_GLOBAL"}
        self.undefined = {s.name for s in visible} - self.defined.keys()
        # For each section: the sections that it refers to, by the offset of the reference.
        self._references: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for section in self._all:
            if section["sh_type"] in ("SHT_REL", "SHT_RELA") and self._takes_room(
                section["sh_info"]
            ):
                for relocation in section.iter_relocations():
                    target = symbols[relocation["r_info_sym"]]["st_shndx"]
                    if isinstance(target, int):
                        self._references[section["sh_info"]].setdefault(
                            relocation["r_offset"], target
                        )

    @property
    def is_split(self) -> bool:
        """Whether functions have sections of their own."""
        return not any(section.name == ".text" and section["sh_size"] for section in self._all)

    @property
    def has_roots(self) -> bool:
        """Whether a link would keep something even if nothing referred to it."""
        return self.surviving_bytes(()) > 0

    def _takes_room(self, index: int) -> bool:
        section = self._all[index]
        return bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC) and section["sh_type"] != "SHT_NOBITS"

    def _attachments(self) -> Iterator[tuple[int, int, Iterable[int]]]:
        """Unwind records, which live and die with their function: it, their size, their targets."""
        for index, section in enumerate(self._all):
            references = self._references[index]
            if section["sh_flags"] & SH_FLAGS.SHF_LINK_ORDER and self._takes_room(index):
                is_merged = int.from_bytes(section.data()[-4:], self._order) == _CANNOT_UNWIND
                yield (
                    section["sh_link"],
                    0 if is_merged else section["sh_size"],
                    references.values(),
                )
            elif section.name == ".eh_frame":
                data, at = section.data(), 0
                while at < len(data):
                    size = 4 + int.from_bytes(data[at : at + 4], self._order)
                    if at + 8 in references:
                        targets = [references[n] for n in range(at, at + size) if n in references]
                        yield references[at + 8], size, targets
                    at += size

    def _is_attachment(self, index: int) -> bool:
        section = self._all[index]
        return section.name == ".eh_frame" or bool(section["sh_flags"] & SH_FLAGS.SHF_LINK_ORDER)

    def _graph(self) -> tuple[dict[int, int], dict[int, set[int]]]:
        own = [n for n in range(len(self._all)) if not self._is_attachment(n)]
        sizes = {n: self._all[n]["sh_size"] if self._takes_room(n) else 0 for n in own}
        edges = {n: set(self._references[n].values()) for n in own}
        for owner, size, targets in self._attachments():
            if owner in sizes:
                sizes[owner] += size
                edges[owner].update(targets)
        return sizes, edges

    def surviving_bytes(self, needed: Iterable[str]) -> int:
        sizes, edges = self._graph()
        roots: set[int] = {self.defined[name] for name in needed if name in self.defined}
        for n in sizes:
            section = self._all[n]
            if section["sh_flags"] & _RETAIN or not _COLLECTABLE.fullmatch(section.name):
                roots.add(n)
        pending = list(roots & sizes.keys())
        reached = set(pending)
        while pending:
            new = (edges[pending.pop()] & sizes.keys()) - reached
            reached |= new
            pending += new
        return sum(sizes[n] for n in reached)

    def used_within(self) -> set[str]:
        """The defined symbols that another section of this object refers to."""
        targets = {to for at, edges in self._graph()[1].items() for to in edges if to != at}
        return {name for name, section in self.defined.items() if section in targets}
