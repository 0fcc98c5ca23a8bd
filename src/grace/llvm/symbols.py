"""The size of each symbol in an object file."""

import itertools
from collections import defaultdict
from ctypes import byref, c_void_p

from grace.llvm.door import Library, Ref
from grace.llvm.module import Rejected


def symbol_sizes(llvm: Library, data: bytes) -> dict[str, int]:
    message = c_void_p()
    buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(data, len(data), b"object")
    try:
        binary = llvm.CreateBinary(buffer, None, byref(message))
        if not binary:
            raise Rejected(llvm.take_message(message.value))
        try:
            return _sizes(llvm, binary, recorded=data.startswith(b"\x7fELF"))
        finally:
            llvm.DisposeBinary(binary)
    finally:
        llvm.DisposeMemoryBuffer(buffer)


def _sizes(llvm: Library, binary: Ref, recorded: bool) -> dict[str, int]:
    """Only ELF records sizes. Elsewhere a symbol reaches to the next one in its section."""
    sizes: dict[str, int] = {}
    starts: defaultdict[tuple[bytes, int], list[tuple[int, str]]] = defaultdict(list)
    symbol = llvm.ObjectFileCopySymbolIterator(binary)
    section = llvm.ObjectFileCopySectionIterator(binary)
    while symbol and not llvm.ObjectFileIsSymbolIteratorAtEnd(binary, symbol):
        name = (llvm.GetSymbolName(symbol) or b"").decode(errors="replace")
        if recorded:
            sizes[name] = llvm.GetSymbolSize(symbol)
        elif section:
            llvm.MoveToContainingSection(section, symbol)
            if not llvm.ObjectFileIsSectionIteratorAtEnd(binary, section):
                end = llvm.GetSectionAddress(section) + llvm.GetSectionSize(section)
                starts[llvm.GetSectionName(section), end].append(
                    (llvm.GetSymbolAddress(symbol), name)
                )
        llvm.MoveToNextSymbol(symbol)
    llvm.DisposeSymbolIterator(symbol)
    llvm.DisposeSectionIterator(section)
    for (_, end), symbols in starts.items():
        following = dict(itertools.pairwise(sorted({*(start for start, _ in symbols), end})))
        sizes |= {name: following.get(start, start) - start for start, name in symbols}
    return sizes
