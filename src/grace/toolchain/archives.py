"""Reads and writes `ar` archives in GNU's format. What it writes has no symbol index."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_REGULAR, _THIN = b"!<arch>\n", b"!<thin>\n"
_HEADER_BYTES, _NAME_FIELD, _SIZE_FIELD = 60, slice(16), slice(48, 58)
_LONG_NAMES, _INDICES = b"//", (b"/", b"/SYM64/")


class Member(NamedTuple):
    """`offset` is that of its header."""

    name: str
    data: bytes
    offset: int = 0


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_REGULAR)) in (_REGULAR, _THIN)


def members(path: Path) -> Iterator[Member]:
    whole, at, long_names = path.read_bytes(), len(_REGULAR), b""
    while len(header := whole[at : at + _HEADER_BYTES]) == _HEADER_BYTES:
        offset, name, size = at, header[_NAME_FIELD].rstrip(), int(header[_SIZE_FIELD])
        is_table = name in (_LONG_NAMES, *_INDICES)
        is_stored = is_table or not whole.startswith(_THIN)
        data = whole[at + _HEADER_BYTES : at + _HEADER_BYTES + size * is_stored]
        at += _HEADER_BYTES + len(data) + len(data) % 2
        if name == _LONG_NAMES:
            long_names = data
        elif not is_table:
            if name.startswith(b"/"):
                name = long_names[int(name[1:]) :].partition(b"\n")[0]
            text = os.fsdecode(name.removesuffix(b"/"))
            yield Member(text, data if is_stored else (path.parent / text).read_bytes(), offset)


def archive_of(contents: Iterable[Member]) -> bytes:
    long_names, entries = bytearray(), []
    for member in contents:
        entries.append(_entry(b"/%d" % len(long_names), member.data))
        long_names += os.fsencode(member.name) + b"/\n"
    return b"".join([_REGULAR, _entry(_LONG_NAMES, bytes(long_names)), *entries])


def _entry(name: bytes, data: bytes) -> bytes:
    header = b"%-16s%-12d%-6d%-6d%-8d%-10d`\n" % (name, 0, 0, 0, 644, len(data))
    return header + data + b"\n" * (len(data) % 2)
