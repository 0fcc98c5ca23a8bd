"""Compiles units into the bitcode modules of a corpus."""

import re
from dataclasses import dataclass
from pathlib import Path

from grace.core import arguments
from grace.core.commands import run_tool
from grace.core.errors import UsageError
from grace.core.scratch import scratch_folder
from grace.toolchain.clang import Unit

_TIMEOUT_S = 600


@dataclass(frozen=True)
class Kind:
    """An -O level, or None for the unit's own; whether LLVM's passes have run already; and
    whether there is debug information."""

    level: str | None = None
    optimised: bool = False
    debug: bool = False

    @classmethod
    def parse(cls, text: str) -> "Kind":
        found = re.fullmatch(r"-?o([0-3sz])(-g)?(-optimi[sz]ed)?", text.strip().lower())
        if not found:
            raise UsageError(
                f"unknown kind {text!r}; write a level such as Oz, O2-g or O2-optimised"
            )
        return cls(f"O{found[1]}", optimised=bool(found[3]), debug=bool(found[2]))

    def level_for(self, unit: Unit) -> str:
        return self.level or arguments.level(unit.flags) or "Oz"


def compile_module(clang: str, unit: Unit, kind: Kind) -> bytes:
    debug = ("-g", "-fdebug-compilation-dir", ".") if kind.debug else ("-g0",)
    unit = unit.with_flags(f"-{kind.level_for(unit)}", "-w", *debug, "-fno-lto")
    # -O0 would mark every function optnone, which leaves nothing to learn from.
    unit = unit.with_flags("-Xclang", "-disable-O0-optnone")
    with scratch_folder() as scratch:
        output = f"{scratch}/module.bc"
        command = (
            unit.plain(clang, output, ".bc") if kind.optimised else unit.front_end(clang, output)
        )
        run_tool(command, unit.directory, _TIMEOUT_S)
        return Path(output).read_bytes()
