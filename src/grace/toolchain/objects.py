"""Reads object files: `text + data` as `llvm-size` counts them, and a digest of those bytes."""

import hashlib
import struct
from collections.abc import Iterator

from grace.core.commands import run_tool
from grace.core.scratch import scratch_folder

_ALLOC, _WRITE, _EXECUTE, _LINK_ORDER = 2, 1, 4, 0x80
_NO_BITS, _RELOCATIONS = 8, (4, 9)
_COLUMNS = ("text", "data", "__TEXT", "__DATA")  # Mach-O's are named after its segments


def is_elf(data: bytes) -> bool:
    return data.startswith(b"\x7fELF")


def object_size(data: bytes, llvm_size: str, *, linked: bool = False) -> int:
    """Of an object, an executable or an archive.

    `linked` leaves out an object's .ARM.exidx, most of which the linker merges away.
    """
    # Starting llvm-size takes longer than most trials, so ELF is read here.
    if is_elf(data):
        return sum(size for _, size in _counted_sections(data, _LINK_ORDER if linked else 0))
    with scratch_folder() as scratch:
        (scratch / "object").write_bytes(data)
        header, *rows = run_tool([llvm_size, scratch / "object"]).splitlines() or [""]
    cells = (cell for row in rows for cell in zip(header.split(), row.split(), strict=False))
    return sum(int(value) for column, value in cells if column in _COLUMNS)


def code_digest(data: bytes) -> str:
    """For ELF it leaves out debug information and file names, which vary with the checkout."""
    if is_elf(data):
        data = b"".join(data[start : start + size] for start, size in _counted_sections(data))
    return hashlib.sha256(data).hexdigest()[:16]


def relocation_digest(data: bytes) -> str:
    """Two objects with equal code may still call different functions from it."""
    tables = (s for s in _sections(data) if s[0] in _RELOCATIONS) if is_elf(data) else ()
    return hashlib.sha256(b"".join(data[at : at + size] for _, _, at, size in tables)).hexdigest()


def _counted_sections(data: bytes, skipped_flags: int = 0) -> Iterator[tuple[int, int]]:
    for kind, flags, start, size in _sections(data):
        is_text = flags & _EXECUTE or not flags & _WRITE
        if flags & _ALLOC and not flags & skipped_flags and (is_text or kind != _NO_BITS):
            yield start, size


def _sections(data: bytes) -> Iterator[tuple[int, int, int, int]]:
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
        yield kind, flags, start, size
