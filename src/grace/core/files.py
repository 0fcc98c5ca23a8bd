"""Reading users' text and writing outputs without ever leaving half a file."""

import codecs
import os
import shutil
from pathlib import Path
from typing import TypeVar

import msgspec

from grace.core.errors import UsageError

T = TypeVar("T")
_MOST_TEXT_MB = 1024


def write_atomically(path: Path, data: bytes) -> None:
    if path.exists() and not path.is_file() and not path.is_dir():
        path.write_bytes(data)  # renaming over a device such as /dev/null would replace it
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".grace-{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(data)
        if path.is_file():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)  # not the temporary name, and not none at all on a full disk
        raise
    finally:
        partial.unlink(missing_ok=True)


def nearest(name: str, start: Path) -> Path | None:
    """The file of that name in `start`, or in the closest folder above it."""
    folder = start.absolute()
    return next((f / name for f in (folder, *folder.parents) if (f / name).is_file()), None)


def check_writable(path: Path) -> None:
    """Refuse an output before the long work that leads up to it."""
    existing = next(p for p in path.absolute().parents if p.exists())
    if path.is_dir():
        raise UsageError(f"{path}: is a folder, not a file")
    if not existing.is_dir() or not os.access(path if path.exists() else existing, os.W_OK):
        raise UsageError(f"{path}: cannot write in {existing}")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MOST_TEXT_MB << 20:
            raise UsageError(
                f"{path}: larger than {_MOST_TEXT_MB} MB, so not the file that is meant"
            )
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: not UTF-8 text") from None


def ir_bytes(data: bytes) -> bytes:
    """LLVM's parser stumbles over the byte-order mark that some editors write."""
    return data.removeprefix(codecs.BOM_UTF8)


class _Versioned(msgspec.Struct):
    format: int


def read_json(path: Path, shape: type[T], what: str, newest_format: int | None = None) -> T:
    """Decode `path` as `shape`. The format is checked first: a newer one has another shape."""
    text = read_text(path)
    try:
        if newest_format and msgspec.json.decode(text, type=_Versioned).format > newest_format:
            raise UsageError(f"{path}: this {what} was written by a newer GRACE; upgrade it")
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path}: not a valid {what}: {error}") from None


def write_json(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")
