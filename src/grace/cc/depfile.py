"""Dependency files: clang's own, with the lock file added."""

import os
import re
from pathlib import Path

from grace.cc.command import Compile
from grace.core import arguments
from grace.core.files import write_atomically


def path_of(compile_: Compile) -> str | None:
    named = None
    is_wanted = False
    for option in arguments.options(compile_.side_outputs):
        if option[0].startswith("-MF"):
            named = option[1] if len(option) == 2 else option[0].removeprefix("-MF")
        elif option[0].startswith("-Wp,"):
            named, is_wanted = option[0].split(",")[2], True
        elif option[0] in ("-MD", "-MMD") or option[0].startswith("--write-"):
            is_wanted = True
    return (named or str(Path(compile_.output).with_suffix(".d"))) if is_wanted else None


def front_end_flags(compile_: Compile) -> tuple[str, ...]:
    """Left alone, the file and its target would be named after the front end's temporary output."""
    path = path_of(compile_)
    if not path:
        return compile_.side_outputs
    has_target = any(word.startswith(("-MT", "-MQ")) for word in compile_.side_outputs)
    return (*compile_.side_outputs, "-MF", path, *(() if has_target else ("-MQ", compile_.output)))


def add_lock(compile_: Compile, lock: Path) -> None:
    name = path_of(compile_)
    if not name or not Path(name).is_file() or not lock.is_file():
        return
    shown = lock if Path(compile_.source).is_absolute() else os.path.relpath(lock)
    word = re.sub(rb"([ #])", rb"\\\1", os.fsencode(shown)).replace(b"$", b"$$")
    rule, *rest = re.split(rb"(?<!\\)\n", Path(name).read_bytes(), maxsplit=1)
    # The empty rule keeps make going if the lock file is deleted, as -MP does for headers.
    write_atomically(Path(name), b"%s \\\n  %s\n%s%s:\n" % (rule, word, b"".join(rest), word))
