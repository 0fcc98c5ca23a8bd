"""Reads object files: `text + data` as `llvm-size` counts them, and digests of their bytes."""

import hashlib
import itertools
import re
from collections.abc import Iterator

from grace.core.commands import run_tool
from grace.core.scratch import scratch_folder
from grace.toolchain import elf, wasm
from grace.toolchain.elf import Elf, Section, is_elf
from grace.toolchain.wasm import Wasm, is_wasm

_COLUMNS = ("text", "data", "__TEXT", "__DATA")  # Mach-O's are named after its segments
_RISCV, _RISCV_CALLS, _RISCV_RELAX = 243, (18, 19), 51
_NUMBER = re.compile(r"\.\d+")
_BUILD_ID = ".note.gnu.build-id"
_COFF_MACHINES = (b"\x64\x86", b"\x4c\x01", b"\x64\xaa", b"\xc4\x01")


def object_size(data: bytes, llvm_size: str, *, linked: bool = False) -> int:
    """Of an object, an executable or an archive.

    `linked` leaves out an object's .ARM.exidx, most of which the linker merges away, and what it
    will cut from calls.
    """
    # Starting llvm-size takes longer than most trials, so ELF and WebAssembly are read here.
    if is_elf(data):
        file = Elf(data)
        size = sum(s.size for s in _counted_sections(file, elf.LINK_ORDER if linked else 0))
        tables = file.relocation_tables() if linked else ()
        return size - sum(relaxed_bytes(file, table) for table in tables)
    if is_wasm(data):
        return sum(len(s.contents) for s in Wasm(data).sections if s.kind in (wasm.CODE, wasm.DATA))
    with scratch_folder() as scratch:
        (scratch / "object").write_bytes(data)
        header, *rows = run_tool([llvm_size, scratch / "object"]).splitlines() or [""]
    cells = (cell for row in rows for cell in zip(header.split(), row.split(), strict=False))
    return sum(int(value) for column, value in cells if column in _COLUMNS)


def relaxed_bytes(file: Elf, table: Section) -> int:
    """A call on RISC-V takes two instructions, of which the linker keeps one if it can reach."""
    if file.machine != _RISCV:
        return 0
    rows = itertools.pairwise(relocation.kind for relocation in file.relocations(table))
    return 4 * sum(kind in _RISCV_CALLS and following == _RISCV_RELAX for kind, following in rows)


def code_digest(data: bytes) -> str:
    """It leaves out debug information and file names, which vary with the checkout."""
    return code_digests(data)[0]


def code_digests(data: bytes) -> tuple[str, ...]:
    """The second, which older lock files hold, has the build ID: a digest of all the file."""
    forms = [data]
    if is_elf(data):
        parts = [(s.name, data[s.start : s.start + s.size]) for s in _counted_sections(Elf(data))]
        forms = [b"".join(part for name, part in parts if name != out) for out in (_BUILD_ID, None)]
    elif is_wasm(data) and (module := Wasm(data)).is_linked:
        forms.insert(0, b"".join(s.contents for s in module.sections if s.kind != wasm.CUSTOM))
    return tuple(dict.fromkeys(hashlib.sha256(form).hexdigest()[:16] for form in forms))


def relocation_digest(data: bytes) -> str:
    """Two objects with equal code may still call different functions from it."""
    tables = map((file := Elf(data)).contents, file.relocation_tables()) if is_elf(data) else ()
    return hashlib.sha256(b"".join(tables)).hexdigest()


def are_same_object(one: bytes, other: bytes) -> bool:
    """Byte for byte, but for what follows the output's name or the clock."""
    if one == other:
        return True
    if is_elf(one) and is_elf(other):
        return _essence(Elf(one)) == _essence(Elf(other))
    return one.startswith(_COFF_MACHINES) and (one[:4], one[8:]) == (other[:4], other[8:])


def _essence(file: Elf) -> list[object]:
    """Without debug information, or the numbers by which LLVM tells local names apart.

    Those go on from where the front end left off, which bitcode does not record.
    """
    tables = (elf.SYMBOL_TABLE, elf.STRING_TABLE)
    kept = (s for s in file.sections if ".debug_" not in s.name and s.kind not in tables)
    sections = [(_NUMBER.sub("", s.name), s.flags, s.size, file.contents(s)) for s in kept]
    symbols = [
        s._replace(name=_NUMBER.sub("", s.name)) if s.binding == elf.LOCAL else s
        for s in file.symbols
    ]
    return [*sections, *symbols]


def _counted_sections(file: Elf, skipped_flags: int = 0) -> Iterator[Section]:
    for section in file.sections:
        flags = section.flags
        is_stored = flags & elf.EXECUTE or not flags & elf.WRITE or section.kind != elf.NO_BITS
        if flags & elf.ALLOC and not flags & skipped_flags and is_stored:
            yield section
