"""Turns the paths that a user names into inputs, and says where each one's output goes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grace.core import arguments
from grace.core.arguments import OUTPUT_SUFFIXES
from grace.core.compilation import Compilation
from grace.core.errors import UsageError
from grace.corpus.database import read_database, relative_names

StrPath = str | os.PathLike[str]
_SUFFIXES = arguments.SOURCE_SUFFIXES | arguments.IR_SUFFIXES


@dataclass(frozen=True)
class Input:
    """`beneath` is its place in an output folder. With a `fault`, it cannot be processed."""

    name: str
    file: Compilation
    beneath: Path = Path()
    fault: str | None = None
    output: Path | None = None


def _expand(name: str, skipped: Path | None) -> Iterator[Input]:
    path = Path(name)
    if path.is_dir():
        files = sorted(
            p for p in path.rglob("*") if p.suffix.lower() in _SUFFIXES and not p.is_dir()
        )
        if skipped and skipped != path.resolve() and skipped.is_relative_to(path.resolve()):
            files = [file for file in files if not file.resolve().is_relative_to(skipped)]
        for file in files:
            joined = os.path.join(name, file.relative_to(path))  # noqa: PTH118
            yield Input(joined, Compilation(joined), file.relative_to(path))
        fault = "" if files else "holds no C, C++, .ll or .bc file"
    elif not path.exists():
        fault = "no such file or folder"
    elif path.suffix.lower() == ".json":
        try:
            units = read_database(path)
        except UsageError as error:
            yield Input(name, Compilation(name), fault=str(error))
            return
        for unit, beneath in zip(units, relative_names(units), strict=True):
            yield Input(os.path.normpath(unit.path), unit, beneath)
        fault = "" if units else "lists no C or C++ compile"
    elif path.suffix.lower() in _SUFFIXES:
        yield Input(name, Compilation(name), Path(path.name))
        fault = ""
    else:
        fault = "not a C, C++, .ll or .bc file, a folder or a compile_commands.json"
    if fault:
        yield Input(name, Compilation(name), fault=f"{name}: {fault}")


def _within(item: Input, max_mb: float) -> Input:
    path = item.file.path
    if item.fault or not path.is_file() or path.stat().st_size <= max_mb * 2**20:
        return item
    return replace(
        item, fault=f"{item.name}: larger than {max_mb:g} MB; the setting max_input_mb raises that"
    )


def gather(
    paths: StrPath | Sequence[StrPath],
    output: StrPath | None,
    clang_flags: Sequence[str],
    max_mb: float = float("inf"),
) -> list[Input]:
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not names:
        raise UsageError("name at least one input")
    try:
        parsed = arguments.Arguments(arguments.expand_response_files(clang_flags, reads_pipes=True))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read a response file: {error}") from None
    if stray := (*parsed.inputs, *filter(None, [parsed.output])):
        raise UsageError(f"{stray[0]}: name inputs and -o before `--`, and only flags after it")
    target = None if output is None else Path(output)
    found = [
        _within(replace(item, file=item.file.with_flags(*parsed.flags)), max_mb)
        for name in dict.fromkeys(os.fspath(name) for name in names)
        for item in _expand(name, target.resolve() if target else None)
    ]
    return _with_outputs(found, target) if target else found


def _with_outputs(inputs: list[Input], target: Path) -> list[Input]:
    is_file = target.suffix.lower() in OUTPUT_SUFFIXES and not target.is_dir()
    if is_file and len(inputs) > 1:
        raise UsageError(f"-o {target} names one file, but there are {len(inputs)} inputs")
    if not is_file and target.exists() and not target.is_dir():
        raise UsageError(f"-o {target}: neither a folder nor a {', '.join(OUTPUT_SUFFIXES)} file")
    sources = {item.file.path.resolve() for item in inputs}
    writers: dict[Path, str] = {}
    placed = []
    for item in inputs:
        if item.fault:
            placed.append(item)
            continue
        beneath = item.beneath if item.file.is_ir else item.beneath.with_suffix(".o")
        output = target if is_file else target / beneath
        if output.resolve() in sources:
            raise UsageError(f"{output} is an input, and would be overwritten; choose another -o")
        if output in writers:
            raise UsageError(f"{writers[output]} and {item.name} would both be written to {output}")
        writers[output] = item.name
        placed.append(replace(item, output=output))
    return placed
