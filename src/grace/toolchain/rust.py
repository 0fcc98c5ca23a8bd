"""The LLVM that a rustc carries, as a toolchain with a library and no tools."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from grace.core.commands import execute
from grace.core.errors import CommandFailed, ToolchainError
from grace.toolchain.model import FIRST_LINKING_MAJOR, Toolchain


def of_rustc(rustc: str, environment: Mapping[str, str] | None = None) -> tuple[Toolchain, str]:
    """With its host's target. The `environment` tells rustup which rustc is meant."""

    def ask(*words: str | Path) -> str:
        return os.fsdecode(execute(words, environment=environment).stdout)

    try:
        facts = dict(re.findall(r"^([\w ]+): (.*)$", ask(rustc, "-vV"), re.MULTILINE))
        sysroot = Path(ask(rustc, "--print", "sysroot").strip())
        # A distribution's rustc uses the system's library, so the loader is asked.
        library = re.search(r"libLLVM\S* => (/.*) \(0x", ask("ldd", sysroot / "bin" / "rustc"))
    except CommandFailed as error:
        raise ToolchainError(f"{rustc} does not say which LLVM it uses: {error}") from None
    name = f"rustc {facts.get('release')} in {sysroot}"
    if not library or "LLVM version" not in facts:
        raise ToolchainError(f"{name} has no shared LLVM library; install Rust with rustup")
    toolchain = Toolchain(
        sysroot / "lib" / "rustlib", facts["LLVM version"], Path(library[1]).resolve()
    )
    if toolchain.major < FIRST_LINKING_MAJOR:
        raise ToolchainError(f"{name} has LLVM {toolchain.major}; use Rust 1.78 or newer")
    return toolchain, facts["host"]
