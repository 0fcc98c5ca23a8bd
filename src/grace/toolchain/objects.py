"""Measures an object file: `text + data`, as `llvm-size` counts them."""

import struct
import tempfile

from grace.core.commands import run_tool

_ALLOC, _WRITE, _EXECUTE = 2, 1, 4
_NO_BITS = 8


def object_size(data: bytes, llvm_size: str) -> int:
    # Starting llvm-size takes longer than most trials, so ELF is read here.
    if data.startswith(b"\x7fELF"):
        return _elf_size(data)
    with tempfile.NamedTemporaryFile(prefix="grace-", suffix=".o") as file:
        file.write(data)
        file.flush()
        header, row, *_ = run_tool([llvm_size, file.name]).splitlines()
    columns = dict(zip(header.split(), row.split(), strict=False))
    # Mach-O's columns are named after its segments.
    return sum(int(columns.get(name, 0)) for name in ("text", "data", "__TEXT", "__DATA"))


def _elf_size(data: bytes) -> int:
    order = "<" if data[5] == 1 else ">"
    word = "Q" if data[4] == 2 else "I"
    # e_entry, e_phoff, e_shoff, then past e_flags and three halves to e_shentsize and e_shnum.
    *_, table, stride, count = struct.unpack_from(f"{order}24x3{word}10xHH", data)
    # Past sh_name to sh_type, sh_flags, sh_addr, sh_offset and sh_size.
    section = struct.Struct(f"{order}4xI4{word}")
    count = count or section.unpack_from(data, table)[4]  # a count too large for the header
    total = 0
    for index in range(count):
        kind, flags, _, _, size = section.unpack_from(data, table + index * stride)
        is_text = flags & _EXECUTE or not flags & _WRITE
        if flags & _ALLOC and (is_text or kind != _NO_BITS):
            total += size
    return total
