"""Room: what lets an image be linked, and so measured, that overflows its memory region."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator

_BY_LLD = re.compile(r"will not fit in region '(.+?)': overflowed by (\d+) bytes")
_BY_GNU_LD = re.compile(r"region [`'](.+?)' overflowed by (\d+) byte")
# GNU ld can be told to write its output whatever is wrong, so nothing else may be.
_OTHER_FAULT = re.compile(r"undefined (reference|symbol)|multiple definition|duplicate symbol")
_LARGEST_SCRIPT = 1 << 20
_MARGIN = 256  # bytes, for padding and veneers that the new layout may need


def _overflows(errors: str) -> dict[str, int]:
    found = [*_BY_LLD.findall(errors), *_BY_GNU_LD.findall(errors)]
    pairs = sorted((int(count), region) for region, count in found)
    return {} if _OTHER_FAULT.search(errors) else {region: count for count, region in pairs}


def overflow_in(errors: str) -> int:
    """The bytes that a linker found no room for, if that was all that it found wrong."""
    return sum(_overflows(errors).values())


@contextlib.contextmanager
def with_room(
    link: list[str], errors: str, directory: str, errors_of: Callable[[list[str]], str]
) -> Iterator[list[str]]:
    """The `link` that printed those errors, changed so that it writes its image all the same.

    lld has no flag for that, so it reads copies of the scripts, in which the regions are longer.
    """
    from grace.core.scratch import scratch_folder

    if not _BY_LLD.search(errors):
        yield [*link, "-Wl,--noinhibit-exec"]
        return
    with scratch_folder() as scratch:
        # That stops the link before it generates code.
        asking = ("-Wl,--verbose,--plugin-opt=emit-llvm", "-o", f"{scratch}/merged")
        read = re.findall(r"^\S*lld\S*: (.+)$", errors_of([*link, *asking]), re.MULTILINE)
        flags = ["-Wl,--no-check-sections"]
        for number, name in enumerate(dict.fromkeys(read)):
            if script := _lengthened(os.path.join(directory, name), _overflows(errors)):
                (copy := scratch / f"{number}.ld").write_bytes(script)
                flags += ["-Xlinker", remapping(name, str(copy))]
        yield [*link, *flags]


def remapping(name: str, replacement: str) -> str:
    """The flag that makes lld read another file. Its pattern is a glob, and ends at "="."""
    pattern = re.sub(r"[][*?\\{}=]", "?", name)
    return f"--remap-inputs={pattern}={replacement}"


def _lengthened(path: str, overflows: dict[str, int]) -> bytes | None:
    if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_SCRIPT:
        return None
    with open(path, "rb") as file:
        text = original = file.read()
    comment = rb"(?:\s|/\*.*?\*/)*"
    for region, count in overflows.items() if b"\0" not in text else ():
        start = rb'(?<![\w.])"?%s"?%s(?:\([^)]*\))?%s:%s(?:ORIGIN|org|o)\b' % (
            re.escape(os.fsencode(region)),
            *[comment] * 3,
        )
        length = start + rb"[^;}]*?\b(?:LENGTH|len|l)\s*="
        text = re.sub(length, rb"\g<0> %d +" % (count + _MARGIN), text, flags=re.DOTALL)
    return text if text != original else None
