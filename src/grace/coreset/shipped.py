"""The coresets that come with GRACE."""

import functools
from pathlib import Path

from grace.core.catalogue import MAX_LENGTH
from grace.core.errors import UsageError, suggestion
from grace.coreset.format import Coreset, read_coreset

_FOLDER = Path(__file__).with_name("data")


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.json"))


@functools.cache
def _shipped(name: str) -> Coreset:
    return read_coreset(_FOLDER / f"{name}.json")


def find(name_or_file: str, max_length: int = MAX_LENGTH) -> Coreset:
    if name_or_file.lower() in names():
        return _shipped(name_or_file.lower())
    if not Path(name_or_file).exists():
        hint = suggestion(name_or_file, names()) or f"; GRACE ships {', '.join(names())}"
        raise UsageError(f"{name_or_file}: neither a coreset file nor a shipped coreset{hint}")
    return read_coreset(Path(name_or_file), max_length)
