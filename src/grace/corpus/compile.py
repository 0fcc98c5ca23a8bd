"""Compiles units into the bitcode modules of a corpus."""

import re
from dataclasses import dataclass
from pathlib import Path

from grace import routes
from grace.core import arguments
from grace.core.commands import run_tool
from grace.core.compilation import Compilation
from grace.core.errors import UsageError
from grace.core.scratch import scratch_folder
from grace.toolchain.model import Toolchain

_TIMEOUT_S = 600


@dataclass(frozen=True)
class ModuleKind:
    """An -O level, or None for the unit's own; whether LLVM's passes have run already; and
    whether there is debug information."""

    level: str | None = None
    optimised: bool = False
    debug: bool = False

    @classmethod
    def parse(cls, text: str) -> "ModuleKind":
        found = re.fullmatch(r"-?o([0-3sz])(-g)?(-optimi[sz]ed)?", text.strip().lower())
        if not found:
            raise UsageError(
                f"unknown kind {text!r}; write a level such as Oz, O2-g or O2-optimised"
            )
        return cls(f"O{found[1]}", optimised=bool(found[3]), debug=bool(found[2]))

    def level_for(self, unit: Compilation) -> str:
        return self.level or arguments.level(unit.flags) or "Oz"


def compile_module(toolchain: Toolchain, unit: Compilation, kind: ModuleKind) -> bytes:
    debug = ("-g", "-fdebug-compilation-dir", ".") if kind.debug else ("-g0",)
    unit = unit.with_flags(f"-{kind.level_for(unit)}", "-w", *debug, "-fno-lto")
    # -O0 would mark every function optnone, which leaves nothing to learn from.
    unit = unit.with_flags("-Xclang", "-disable-O0-optnone")
    with scratch_folder() as scratch:
        route = routes.of_file(unit, toolchain)
        [command], output = route.extract(f"{scratch}/module")
        run_tool(
            route.plain(output, ".bc") if kind.optimised else command, unit.directory, _TIMEOUT_S
        )
        return Path(output).read_bytes()
