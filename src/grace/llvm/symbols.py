"""The symbols of an object file, where it may not be ELF."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from ctypes import byref, c_void_p
from typing import NamedTuple

from grace.llvm.door import Library, Ref
from grace.llvm.module import Rejected
from grace.toolchain.elf import Elf, is_elf


class Symbols(NamedTuple):
    """A symbol reaches to the next one in its section. The `undefined` lie in none."""

    sizes: dict[str, int]
    undefined: list[str]


def read_symbols(llvm: Library, data: bytes) -> Symbols:
    message = c_void_p()
    buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(data, len(data), b"object")
    try:
        binary = llvm.CreateBinary(buffer, None, byref(message))
        if not binary:
            raise Rejected(llvm.take_message(message.value))
        try:
            return _symbols(llvm, binary)
        finally:
            llvm.DisposeBinary(binary)
    finally:
        llvm.DisposeMemoryBuffer(buffer)


def function_sizes(llvm: Library, data: bytes, names: Iterable[str], triple: str) -> dict[str, int]:
    """Of an object of any format, by the names that the functions have in IR."""
    elf_sizes = {symbol.name: symbol.size for symbol in Elf(data).symbols} if is_elf(data) else {}
    sizes = elf_sizes or read_symbols(llvm, data).sizes
    prefix = "_" if "-apple-" in triple else ""  # Mach-O puts it before every name
    return {name: sizes.get(prefix + name, 0) for name in names}


def _symbols(llvm: Library, binary: Ref) -> Symbols:
    # LLVMGetSymbolSize serves common symbols only, and asserts that where assertions are on.
    found = Symbols({}, [])
    starts: defaultdict[tuple[bytes, int], list[tuple[int, str]]] = defaultdict(list)
    symbol = llvm.ObjectFileCopySymbolIterator(binary)
    section = llvm.ObjectFileCopySectionIterator(binary)
    while symbol and section and not llvm.ObjectFileIsSymbolIteratorAtEnd(binary, symbol):
        name = (llvm.GetSymbolName(symbol) or b"").decode(errors="replace")
        llvm.MoveToContainingSection(section, symbol)
        if llvm.ObjectFileIsSectionIteratorAtEnd(binary, section):
            found.undefined.append(name)
        else:
            end = llvm.GetSectionAddress(section) + llvm.GetSectionSize(section)
            starts[llvm.GetSectionName(section), end].append((llvm.GetSymbolAddress(symbol), name))
        llvm.MoveToNextSymbol(symbol)
    llvm.DisposeSymbolIterator(symbol)
    llvm.DisposeSectionIterator(section)
    for (_, end), symbols in starts.items():
        following = dict(itertools.pairwise(sorted({*(start for start, _ in symbols), end})))
        found.sizes.update({name: following.get(start, start) - start for start, name in symbols})
    return found
