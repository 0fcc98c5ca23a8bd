"""The objects and links' modules that replays have built, so that a rebuild runs no passes."""

import contextlib
import hashlib
import os
from pathlib import Path

from grace.core.files import write_atomically
from grace.core.folders import cache_dir

_SHELVES = 64


def folder() -> Path:
    return cache_dir() / "objects-1"


class KeptObject:
    """The place of the one that `module` gives under `settings`. A fault only costs time."""

    def __init__(self, module: bytes, settings: object, size_mb: int) -> None:
        digest = hashlib.sha256(module + ascii(settings).encode()).digest()
        self._path = folder() / str(digest[-1] % _SHELVES) / digest[:16].hex()
        self._shelf_bytes = (size_mb << 20) // _SHELVES

    def read(self) -> bytes | None:
        try:
            stored = self._path.read_bytes()
            os.utime(self._path)
        except OSError:
            return None
        return stored[32:] if hashlib.sha256(stored[32:]).digest() == stored[:32] else None

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            write_atomically(self._path, hashlib.sha256(data).digest() + data)
            files = {path: path.stat() for path in self._path.parent.iterdir()}
            room = self._shelf_bytes
            for path in sorted(files, key=lambda path: -files[path].st_mtime):
                if (room := room - files[path].st_size) < 0:
                    path.unlink()


def clear() -> int:
    """Delete them all, and return the bytes freed."""
    files = list(folder().glob("*/*"))
    freed = sum(file.stat().st_size for file in files)
    for file in files:
        file.unlink(missing_ok=True)
    return freed
