"""Dependency files: the compiler's own, with the lock file added."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from grace.core import arguments
from grace.core.files import write_atomically
from grace.routes.step import Step


def path_of(step: Step) -> str | None:
    named = None
    is_wanted = False
    for option in arguments.options(step.side_outputs):
        if option[0].startswith("-MF"):
            named = option[1] if len(option) == 2 else option[0].removeprefix("-MF")
        elif option[0].startswith("-Wp,"):
            named, is_wanted = option[0].split(",")[2], True
        elif option[0] in ("-MD", "-MMD") or option[0].startswith("--write-"):
            is_wanted = True
    return (named or str(Path(step.output).with_suffix(".d"))) if is_wanted else None


def front_end_flags(step: Step) -> tuple[str, ...]:
    """Left alone, the file and its target would be named after the front end's temporary output."""
    path = path_of(step)
    if not path:
        return step.side_outputs
    has_target = any(word.startswith(("-MT", "-MQ")) for word in step.side_outputs)
    return (*step.side_outputs, "-MF", path, *(() if has_target else ("-MQ", step.output)))


def prerequisites(rule: bytes) -> list[str]:
    words = re.findall(rb"(?:\\[ #]|\S)+", rule.replace(b"\\\n", b" "))[1:]
    return [os.fsdecode(re.sub(rb"\\([ #])", rb"\1", word).replace(b"$$", b"$")) for word in words]


def first_prerequisites(path: str) -> list[str]:
    """Of a file that rustc wrote, which has each rule on one line and leaves targets unescaped."""
    line = Path(path).read_bytes().partition(b"\n")[0] if Path(path).is_file() else b""
    return prerequisites(b"target: " + line.partition(b": ")[2])


def _escaped(path: str | Path) -> bytes:
    return re.sub(rb"([ #])", rb"\\\1", os.fsencode(path)).replace(b"$", b"$$")


def replace_prerequisites(path: Path, old: Collection[str], new: Iterable[str]) -> None:
    """In a file that a linker wrote, which has an empty rule for each."""
    rule = re.split(rb"(?<!\\)\n", path.read_bytes(), maxsplit=1)[0]
    words = [_escaped(name) for name in (*prerequisites(rule), *new) if name not in old]
    target = rule.partition(b": ")[0]
    lines = (b" \\\n ".join([target + b":", *words]), *(b"\n%s:" % word for word in words))
    write_atomically(path, b"\n".join(lines) + b"\n")


def add_lock(step: Step, name: str | None, lock: Path, *, on_one_line: bool) -> None:
    """`name` is the step's dependency file."""
    if not name or not Path(name).is_file() or not lock.is_file():
        return
    word = _escaped(lock if Path(step.name).is_absolute() else os.path.relpath(lock))
    rule, *rest = re.split(rb"(?<!\\)\n", Path(name).read_bytes(), maxsplit=1)
    # The empty rule keeps make going if the lock file is deleted, as -MP does for headers.
    gap = b" " if on_one_line else b" \\\n  "
    write_atomically(Path(name), b"%s%s%s\n%s%s:\n" % (rule, gap, word, b"".join(rest), word))
