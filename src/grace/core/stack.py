"""Stack frames: their sizes as the code generator reports them, and how they have grown."""

import re
from collections.abc import Mapping

BARE_METAL_GROWTH = 64
_REMARK = re.compile(r"(\d+) stack bytes in function '(.*?)'(?: \[|$)", re.MULTILINE)
_USAGE = re.compile(r":([^:\n]+)\t(\d+)\t(?:static|dynamic)")
_BARE_METAL = re.compile(r".*-(none|elf|eabi(hf)?)(-.*)?|(avr|msp430)(-.*)?")


def frames_in(remarks: str) -> dict[str, int]:
    named = [*((name, size) for size, name in _REMARK.findall(remarks)), *_USAGE.findall(remarks)]
    return {name: int(size) for name, size in named}


def is_bare_metal(triple: str) -> bool:
    return bool(_BARE_METAL.fullmatch(triple)) and "linux" not in triple


def limit(chosen: int | None, triple: str) -> int | None:
    """The bytes by which a frame may grow."""
    return BARE_METAL_GROWTH if chosen is None and is_bare_metal(triple) else chosen


def former_size(function: str, frames: Mapping[str, int]) -> int:
    """A clone such as f.specialized.1 is held to f. One that was inlined everywhere had none."""
    return frames.get(function, frames.get(function.partition(".")[0], 0))


def growth(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    """The bytes by which each frame has grown, the most first."""
    changes = ((name, size - former_size(name, before)) for name, size in after.items())
    return dict(sorted((c for c in changes if c[1] > 0), key=lambda change: -change[1]))
