"""Reads a JSON compilation database (`compile_commands.json`)."""

import itertools
import os
import re
import shlex
from pathlib import Path

import msgspec

from grace.core import arguments
from grace.core.compilation import Compilation
from grace.core.errors import UsageError
from grace.core.files import read_json

_LAUNCHERS = frozenset({"ccache", "sccache", "distcc", "icecc", "grace-cc"})
_CROSS_COMPILER = re.compile(r"(\w+-[\w.-]+)-(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")


class _DatabaseEntry(msgspec.Struct):
    directory: str
    file: str
    command: str | None = None
    arguments: list[str] | None = None


def read_database(path: Path) -> list[Compilation]:
    """The C and C++ compiles in `path`. A compile listed twice comes back once."""
    units = []
    for entry in read_json(path, list[_DatabaseEntry], "compilation database"):
        if arguments.suffix(entry.file) not in arguments.SOURCE_SUFFIXES:
            continue
        try:
            units.append(_unit(entry, path.absolute().parent / entry.directory))
        except (ValueError, OSError) as error:
            raise UsageError(f"{path}: the command for {entry.file}: {error}") from None
    return list(dict.fromkeys(units))


def _unit(entry: _DatabaseEntry, directory: Path) -> Compilation:
    words = entry.arguments or shlex.split(entry.command or "")
    if len(words) > 1 and (Path(words[0]).name, words[1]) == ("grace", "cc"):
        words = words[2:]
    words = list(itertools.dropwhile(lambda word: Path(word).name in _LAUNCHERS, words))
    if not words:
        raise ValueError("it has neither `command` nor `arguments`")
    parsed = arguments.Arguments(arguments.expand_response_files(words[1:], str(directory)))
    # The command's own spelling of the source ends up in __FILE__, and so in the size.
    wanted = os.path.normpath(directory / entry.file)
    spellings = (name for name in parsed.inputs if os.path.normpath(directory / name) == wanted)
    flags = (*_implied_flags(Path(words[0]).name), *parsed.flags)
    return Compilation(next(spellings, entry.file), flags, Path(os.path.normpath(directory)))


def _implied_flags(compiler: str) -> list[str]:
    """What the compiler's name says, for the clang that takes its place."""
    flags = ["--driver-mode=g++"] if "++" in compiler else []
    if cross := _CROSS_COMPILER.fullmatch(compiler):
        flags.append(f"--target={cross[1]}")
    return flags


def relative_names(units: list[Compilation]) -> list[Path]:
    """Each unit's path from the deepest folder that holds them all."""
    files = [Path(os.path.normpath(unit.path)) for unit in units]
    root = os.path.commonpath([file.parent for file in files]) if files else ""
    return [file.relative_to(root) for file in files]
