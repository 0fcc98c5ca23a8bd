"""What the symbol tables of LTO objects say, as `llvm-lto2` prints them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from grace.core.commands import execute
from grace.toolchain.model import Toolchain

_THIN = b"!<thin>\n"
_HEADER_BYTES, _SIZE_FIELD = 60, slice(48, 58)


def _symbol_tables(files: Sequence[str | Path], toolchain: Toolchain) -> str:
    paths = [Path(file).absolute() for file in files]
    return os.fsdecode(execute([toolchain.tool("llvm-lto2"), "dump-symtab", *paths]).stdout)


def source_names(files: Sequence[str], toolchain: Toolchain) -> list[str]:
    """Each file's source, as its compile named it."""
    tables = _symbol_tables(files, toolchain) if files else ""
    return re.findall(r"^source filename: (.*)$", tables, re.MULTILINE)


def archive_member(archive: str, name: str, offset: str | None, copy: str) -> str:
    """A file with the member whose header lies at `offset`. A thin archive only names its own."""
    with Path(archive).open("rb") as file:
        if file.read(len(_THIN)) == _THIN or offset is None:
            return str(Path(archive).parent / name)
        file.seek(int(offset))
        header = file.read(_HEADER_BYTES)
        Path(copy).write_bytes(file.read(int(header[_SIZE_FIELD])))
    return copy


def bitcode_imports(file: Path, toolchain: Toolchain) -> set[str]:
    """The symbols for which a linker would search its archives."""
    return set(re.findall(r"^[DHP]U\S* (?!llvm\.)(.*)$", _symbol_tables([file], toolchain), re.M))
