"""The command that copies objects and archives, with their ThinLTO bitcode made fit for full LTO.

python -m grace.worker.unthin LIBRARY INPUT COPY [INPUT COPY ...]
"""

import ctypes
import functools
import os
import sys
from pathlib import Path

from grace.llvm.door import Library
from grace.llvm.module import Context, Module, Rejected
from grace.toolchain import archives
from grace.toolchain.bitcode import is_bitcode

_FLAGS, _IS_SPLIT = b"llvm.module.flags", b"EnableSplitLTOUnit"


def _mark_as_full(module: Module) -> None:
    """Modules that differ in this flag cannot be merged, and full LTO sets it."""
    llvm, length = module.llvm, ctypes.c_uint()
    flags = (ctypes.c_void_p * llvm.GetNamedMetadataNumOperands(module.ref, _FLAGS))()
    llvm.GetNamedMetadataOperands(module.ref, _FLAGS, flags)
    for flag in flags:
        _, key, value = module.operands(flag)
        start = llvm.GetMDString(key, ctypes.byref(length))
        if ctypes.string_at(start, length.value) == _IS_SPLIT:
            one = llvm.ConstInt(llvm.TypeOf(value), 1, False)
            llvm.ReplaceMDNodeOperandWith(flag, 2, llvm.ValueAsMetadata(one))


def _for_full_lto(llvm: Library, data: bytes) -> bytes:
    """A module that is written anew has no summary, and so is merged."""
    if not is_bitcode(data):
        return data
    with Context(llvm) as context:
        _mark_as_full(module := context.parse(data))
        return module.bitcode()


def main(words: list[str]) -> None:
    if len(words) % 2 == 0:
        sys.exit(__doc__)
    copied = functools.partial(_for_full_lto, Library(words[0]))
    for source, copy in zip(map(Path, words[1::2]), map(Path, words[2::2]), strict=True):
        try:
            if archives.is_archive(source):
                members = (m._replace(data=copied(m.data)) for m in archives.members(source))
                copy.write_bytes(archives.archive_of(members))
            else:
                copy.write_bytes(copied(source.read_bytes()))
        except (OSError, ValueError, Rejected) as error:
            is_split = "single module" in str(error)
            cause = (
                "ThinLTO has split it for its vtables; compile with -flto" if is_split else error
            )
            sys.exit(f"error: {source} cannot be merged: {cause}")
    os._exit(0)  # LLVM's destructors only waste time


if __name__ == "__main__":
    main(sys.argv[1:])
