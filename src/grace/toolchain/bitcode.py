"""What the symbol tables of LTO objects say, as `llvm-lto2` prints them."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from grace.core.commands import execute
from grace.toolchain.archives import members
from grace.toolchain.model import Toolchain

_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def _symbol_tables(files: Sequence[str | Path], toolchain: Toolchain) -> str:
    paths = [Path(file).absolute() for file in files]
    return os.fsdecode(execute([toolchain.tool("llvm-lto2"), "dump-symtab", *paths]).stdout)


def source_names(files: Sequence[str], toolchain: Toolchain) -> list[str]:
    """Each file's source, as its compile named it."""
    tables = _symbol_tables(files, toolchain) if files else ""
    return re.findall(r"^source filename: (.*)$", tables, re.MULTILINE)


def is_bitcode(data: bytes) -> bool:
    return data.startswith(_MAGICS)


def member_files(archive: str, offsets: Collection[int], folder: str) -> Iterator[str]:
    """A file with each member whose header lies at one of the `offsets`."""
    for member in members(Path(archive)):
        if member.offset in offsets:
            descriptor, copy = tempfile.mkstemp(".bc", dir=folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(member.data)
            yield copy


def bitcode_imports(file: Path, toolchain: Toolchain) -> set[str]:
    """The symbols for which a linker would search its archives."""
    return set(re.findall(r"^[DHP]U\S* (?!llvm\.)(.*)$", _symbol_tables([file], toolchain), re.M))
