"""Reads object files: `text + data` as `llvm-size` counts them, and a digest of those bytes."""

import hashlib
import struct
import tempfile
from collections.abc import Iterator

from grace.core.commands import run_tool

_ELF = b"\x7fELF"
_ALLOC, _WRITE, _EXECUTE = 2, 1, 4
_NO_BITS = 8
_COLUMNS = ("text", "data", "__TEXT", "__DATA")  # Mach-O's are named after its segments


def object_size(data: bytes, llvm_size: str) -> int:
    """Of an object, an executable or an archive."""
    # Starting llvm-size takes longer than most trials, so ELF is read here.
    if data.startswith(_ELF):
        return sum(size for _, size in _counted_sections(data))
    with tempfile.NamedTemporaryFile(prefix="grace-", suffix=".o") as file:
        file.write(data)
        file.flush()
        header, *rows = run_tool([llvm_size, file.name]).splitlines() or [""]
    cells = (cell for row in rows for cell in zip(header.split(), row.split(), strict=False))
    return sum(int(value) for column, value in cells if column in _COLUMNS)


def code_digest(data: bytes) -> str:
    """For ELF it leaves out debug information and file names, which vary with the checkout."""
    if data.startswith(_ELF):
        data = b"".join(data[start : start + size] for start, size in _counted_sections(data))
    return hashlib.sha256(data).hexdigest()[:16]


def _counted_sections(data: bytes) -> Iterator[tuple[int, int]]:
    order = "<" if data[5] == 1 else ">"
    word = "Q" if data[4] == 2 else "I"
    # e_entry, e_phoff, e_shoff, then past e_flags and three halves to e_shentsize and e_shnum.
    *_, table, stride, count = struct.unpack_from(f"{order}24x3{word}10xHH", data)
    # Past sh_name to sh_type, sh_flags, sh_addr, sh_offset and sh_size.
    section = struct.Struct(f"{order}4xI4{word}")
    if table and not count:  # a count too large for the header
        count = section.unpack_from(data, table)[4]
    for index in range(count):
        kind, flags, _, start, size = section.unpack_from(data, table + index * stride)
        is_text = flags & _EXECUTE or not flags & _WRITE
        if flags & _ALLOC and (is_text or kind != _NO_BITS):
            yield start, size
