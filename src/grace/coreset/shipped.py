"""The coresets that come with GRACE, and which one suits a module."""

import functools
from pathlib import Path

from grace.config import suggestion
from grace.core.catalogue import LEGACY_MAJOR, MAX_LENGTH
from grace.core.errors import UsageError
from grace.core.queries import Objective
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


def default_name(objective: Objective, triple: str, major: int | None = None) -> str:
    if objective == "instcount" and major == LEGACY_MAJOR:
        return "instcount-llvm10"
    if objective != "size":
        return "speed" if objective == "runtime" else objective
    # Targets with no coreset of their own get the one that did better on held-out packages.
    is_small = triple.startswith(("thumb", "arm", "riscv", "wasm")) and "arm64" not in triple
    return "size-thumb" if is_small else "size-x86-64"
