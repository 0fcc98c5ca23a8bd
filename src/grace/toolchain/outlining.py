"""Draws up the outline of an object file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from grace.core.commands import run_tool
from grace.core.outline import Names, Outline, is_helper
from grace.core.scratch import scratch_folder
from grace.toolchain import elf
from grace.toolchain.elf import Elf, Relocation, Section, Symbol, is_elf
from grace.toolchain.model import Toolchain
from grace.toolchain.wasm import Wasm, is_wasm

CONSTRUCTORS = re.compile(r"\.((pre)?init_array|fini_array|ctors|dtors)(\.\d+)?")
# Code and data where the compiler puts them: in ELF and COFF, in Mach-O, and in WebAssembly.
_ORDINARY = re.compile(
    r"\.[lst]?(text|data|rodata|rdata|bss|ls)([.$].*)?"
    r"|__(text|const|cstring|data|bss|common|literal\d+|thread_\w+)|[A-Z]+|reloc\..*"
)
# These describe the other sections, and come and go with the code in them.
_BOOKKEEPING = re.compile(
    r"|\.(rela?|crel)\b.*|\.rela?_.*|\.group|.*[._]debug[_$].*|__apple_\w+|\.symtab_shndx"
    r"|\.llvm_addrsig|\.llvm\.call-graph-profile|__cg_profile|\.shstrtab|\.llvmbc"
)
_ONE_FOR_EACH_FUNCTION = re.compile(r"^(\.ARM\.exidx|\.ARM\.extab|\.gcc_except_table).*")
_I386, _ARM, _X86_64, _AARCH64, _RISCV = 3, 40, 62, 183, 243
# From each processor's ELF ABI. On any other, every kind of relocation counts.
_ABSOLUTE: dict[int, Collection[int]] = {
    _I386: (1, 20, 22),
    _ARM: (2, 5, 6, 7, 8, 38, 43, 44, 47, 48, 55, 132, 133, 134, 135),
    _X86_64: (1, 10, 11, 12, 14),
    _AARCH64: (257, 258, 259, *range(263, 273)),
    _RISCV: (1, 2, 26, 27, 28),
}
_X86_CALL_BIAS = 4  # the addend of a call allows for the four bytes of its own operand


def read_outline(data: bytes, toolchain: Toolchain, named: Collection[str] = ()) -> Outline:
    """`named` are sections that the source asks for, however ordinary their names look."""
    if is_elf(data):
        return elf_outline(data, named)
    if is_wasm(data):
        module = Wasm(data)
        custom = (section.name for section in module.sections)
        return Outline(
            dict.fromkeys(sorted(module.undefined_symbols()), False), _special(custom, ())
        )
    with scratch_folder() as scratch:
        (path := scratch / "object").write_bytes(data)
        imports = run_tool([toolchain.tool("llvm-nm"), "-u", "-j", path]).splitlines()
        table = run_tool([toolchain.tool("llvm-size"), "-A", path])
    sections = re.findall(r"^(\S+) +\d+ +\d+ *$", table, re.MULTILINE)
    return Outline(dict.fromkeys(sorted(imports), False), _special(sections, ()))


def _special(sections: Iterable[str], named: Collection[str]) -> Names:
    kept = (s for s in sections if _is_named(s, named) and not _BOOKKEEPING.fullmatch(s))
    return tuple(sorted({_ONE_FOR_EACH_FUNCTION.sub(r"\1", section) for section in kept}))


def _is_named(section: str, named: Collection[str]) -> bool:
    return section in named or not _ORDINARY.fullmatch(section)


def _frozen(groups: Mapping[str, Iterable[str]]) -> dict[str, Names]:
    return {key: tuple(groups[key]) for key in sorted(groups)}


def elf_outline(data: bytes, named: Collection[str] = ()) -> Outline:
    return _Reader(Elf(data), named).outline()


class _Reader:
    def __init__(self, file: Elf, named: Collection[str]) -> None:
        self._file = file
        self._named = named
        self._functions: defaultdict[int, list[Symbol]] = defaultdict(list)
        for symbol in file.symbols:
            if symbol.kind == elf.FUNCTION:
                self._functions[symbol.section].append(symbol)
        loaded = ((n, s) for n, s in enumerate(file.sections) if s.flags & elf.ALLOC)
        self._placed = {n: s for n, s in loaded if _is_named(s.name, named)}

    def outline(self) -> Outline:
        file = self._file
        visible = sorted(s for s in file.symbols if s.binding != elf.LOCAL and s.name)
        defined = [s for s in visible if s.section != elf.UNDEFINED]
        imports = {s.name: s.binding == elf.WEAK for s in visible if s.section == elf.UNDEFINED}
        # A loop that becomes a call of the object's own memcpy may be part of that memcpy.
        if own_helpers := {s for s in defined if is_helper(s.name) and s.binding != elf.WEAK}:
            called = {file.symbols[r.symbol] for _, r in self._references()}
            imports |= {symbol.name: False for symbol in sorted(own_helpers & called)}
        reach, entered = self._crossings()
        return Outline(
            imports=imports,
            sections=_special((section.name for section in file.sections), self._named),
            exports={s.name: (s.binding, s.kind, s.visibility) for s in defined},
            link_once=tuple(s.name for s in defined if self._is_link_once(s)),
            absolute=tuple(sorted(set(self._absolute_kinds()))),
            constructors=self._constructors(),
            data=self._contents(elf.OBJECT),
            code=self._contents(elf.FUNCTION),
            reach=_frozen({section: sorted(names) for section, names in reach.items()}),
            entered=tuple(sorted(entered)),
        )

    def _is_link_once(self, symbol: Symbol) -> bool:
        is_weak = symbol.binding == elf.WEAK and symbol.section > 0
        return is_weak and bool(self._file.sections[symbol.section].flags & elf.GROUP)

    def _references(self) -> Iterator[tuple[Section, Relocation]]:
        """Those of the program itself, and not of its unwind tables or debug information."""
        file = self._file
        for table in file.relocation_tables():
            source = file.sections[table.info]
            is_attached = source.flags & elf.LINK_ORDER or source.name == ".eh_frame"
            if source.flags & elf.ALLOC and not is_attached:
                yield from ((source, r) for r in file.relocations(table) if r.symbol)

    def _place(self, symbol: Symbol) -> str:
        if symbol.section <= 0:
            return "another object"
        section = self._file.sections[symbol.section]
        if symbol.section in self._placed:
            return section.name
        if section.flags & elf.EXECUTE:
            return "code"
        return "variables" if section.flags & elf.WRITE else "constants"

    def _target(self, source: Section, relocation: Relocation) -> str:
        """The function or the import that is meant, or else the kind of place."""
        file = self._file
        symbol = file.symbols[relocation.symbol]
        if symbol.section <= 0 or symbol.kind == elf.FUNCTION:
            return symbol.name
        is_in_code = source.flags & elf.EXECUTE
        if (at := relocation.addend) is None:
            at = -1 if is_in_code else file.word_at(source, relocation.offset)
        elif is_in_code and file.machine == _X86_64:
            at += _X86_CALL_BIAS
        functions = self._functions.get(symbol.section, ())
        names = (f.name for f in functions if f.value <= symbol.value + at < f.value + f.size)
        return min(names, default=self._place(symbol))

    def _absolute_kinds(self) -> Iterator[str]:
        kinds = _ABSOLUTE.get(self._file.machine)
        for source, relocation in self._references():
            if kinds is None or relocation.kind in kinds:
                origin = "code" if source.flags & elf.EXECUTE else "data"
                place = self._place(self._file.symbols[relocation.symbol])
                yield f"type {relocation.kind} in {origin}, to {place}"

    def _constructors(self) -> dict[str, Names]:
        calls: defaultdict[str, list[str]] = defaultdict(list)
        if any(CONSTRUCTORS.fullmatch(section.name) for section in self._placed.values()):
            for source, relocation in self._references():
                if CONSTRUCTORS.fullmatch(source.name):
                    calls[source.name].append(self._target(source, relocation))
        return _frozen(calls)

    def _contents(self, kind: int) -> dict[str, Names]:
        contents: defaultdict[str, list[str]] = defaultdict(list)
        placed = (s for s in self._file.symbols if s.kind == kind and s.section in self._placed)
        for symbol in sorted(placed, key=lambda s: (s.section, s.value, s.name)):
            contents[self._placed[symbol.section].name].append(symbol.name)
        return _frozen(contents)

    def _crossings(self) -> tuple[Mapping[str, set[str]], set[str]]:
        """What each named section's code refers to outside it, and its functions used outside."""
        reach: defaultdict[str, set[str]] = defaultdict(set)
        entered = set()
        with_code = {s.name for s in self._placed.values() if s.flags & elf.EXECUTE}
        for source, relocation in self._references() if with_code else ():
            place = self._place(self._file.symbols[relocation.symbol])
            if place != source.name and source.name in with_code:
                reach[source.name].add(self._target(source, relocation))
            if place != source.name and place in with_code:
                entered.add(self._target(source, relocation))
        return reach, entered
