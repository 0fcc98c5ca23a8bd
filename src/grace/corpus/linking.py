"""Links the modules of a package into one merged program, or into a program for each workload."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from grace.core.commands import run_tool
from grace.core.errors import InputError
from grace.core.scratch import scratch_folder
from grace.toolchain.model import Toolchain

_TIMEOUT_S = 600
_WORKLOAD = "workload_"
_ALL = "all.bc"
_MAIN = """
declare i32 @"{0}"()
define i32 @main() noinline optnone {{
  %digest = call i32 @"{0}"()
  ret i32 %digest
}}
"""


class _Linker:
    def __init__(self, toolchain: Toolchain, scratch: Path) -> None:
        self._toolchain = toolchain
        self._scratch = scratch
        self.files: list[str] = []

    def _run(self, tool: str, *words: str) -> str:
        return run_tool([self._toolchain.tool(tool), *words], self._scratch, _TIMEOUT_S)

    def link(self, modules: Sequence[bytes]) -> None:
        self.files = [f"{number}.bc" for number in range(len(modules))]
        for name, data in zip(self.files, modules, strict=True):
            (self._scratch / name).write_bytes(data)
        # A package may hold several programs, each with a main.
        first, *rest = self.files
        self._run("llvm-link", first, *(f"--override={name}" for name in rest), "-o", _ALL)

    def symbols(self, *words: str) -> set[str]:
        names = self._run("llvm-nm", "--format=just-symbols", *words).split()
        return {*names, *(name.removeprefix("_") for name in names)}  # Mach-O adds that

    def export_only(self, entries: Iterable[str], passes: str, file: str = _ALL) -> Path:
        (self._scratch / "entries").write_text("\n".join(sorted(entries)))
        options = (f"-passes={passes}", "-internalize-public-api-file=entries")
        self._run("opt", *options, file, "-o", "exported.bc")
        return self._scratch / "exported.bc"

    def program(self, workload: str, *, is_merged: bool) -> bytes:
        (self._scratch / "main.ll").write_text(_MAIN.format(workload))
        self._run("llvm-link", _ALL, "--override=main.ll", "-o", "program.bc")
        found = self.export_only(["main"], "internalize,globaldce", "program.bc")
        if not is_merged:  # or else the passes would fit the package to this one caller
            reached = self.symbols("--defined-only", found.name)
            found = self.export_only(reached, "internalize,globaldce", "program.bc")
        return found.read_bytes()


@contextlib.contextmanager
def _linked(toolchain: Toolchain, modules: Sequence[bytes]) -> Iterator[_Linker]:
    with scratch_folder() as scratch:
        linker = _Linker(toolchain, scratch)
        linker.link(modules)
        yield linker


def merge_modules(toolchain: Toolchain, modules: Sequence[bytes]) -> bytes:
    """One program, whose entry points are the symbols that none of the modules imports."""
    with _linked(toolchain, modules) as linker:
        defined = linker.symbols("--extern-only", "--defined-only", *linker.files)
        imported = linker.symbols("--extern-only", "--undefined-only", *linker.files)
        return linker.export_only(defined - imported, "internalize").read_bytes()


def workload_programs(
    toolchain: Toolchain, modules: Sequence[bytes], *, is_merged: bool
) -> dict[str, bytes]:
    """For each `int workload_NAME(void)`, a program that runs it and holds what it reaches."""
    with _linked(toolchain, modules) as linker:
        defined = linker.symbols("--extern-only", "--defined-only", _ALL)
        if not (workloads := sorted(name for name in defined if name.startswith(_WORKLOAD))):
            raise InputError(f"no function `int {_WORKLOAD}NAME(void)` was compiled")
        return {
            name.removeprefix(_WORKLOAD): linker.program(name, is_merged=is_merged)
            for name in workloads
        }
