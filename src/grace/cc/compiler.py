"""What the launcher knows of a compiler. Asking takes longer than a replay may, so it is kept."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

import msgspec

from grace.core import arguments
from grace.core.commands import run_tool
from grace.core.errors import ToolchainError, UsageError
from grace.core.files import read_json, write_json
from grace.core.folders import cache_dir
from grace.toolchain.model import TUNING_MAJORS, Toolchain


class _Known(msgspec.Struct, frozen=True):
    prefix: str
    version: str
    library: str
    triple: str


def _ask(compiler: str) -> _Known:
    from grace.toolchain import discovery

    toolchain = discovery.of_compiler(compiler)
    if not toolchain:
        raise ToolchainError(f"{compiler} does not say which LLVM it belongs to")
    if reason := discovery.objection(toolchain, ("opt", "llvm-size"), TUNING_MAJORS):
        raise ToolchainError(reason)
    triple = run_tool([compiler, "-dumpmachine"]).strip()
    return _Known(str(toolchain.prefix), toolchain.version, str(toolchain.library or ""), triple)


def identify(compiler: str, flags: tuple[str, ...]) -> tuple[Toolchain, str]:
    """The compiler's toolchain, and the target of a compile with these flags."""
    path = Path(shutil.which(compiler) or compiler).absolute()
    status = path.stat()
    # A link to ccache stands for whichever clang comes next on PATH.
    search = "" if "clang" in path.resolve().name else os.environ.get("PATH", "")
    identity = os.fsencode(f"{path} {status.st_mtime_ns} {status.st_size} {search}")
    memo = cache_dir() / "compilers-1" / hashlib.sha256(identity).hexdigest()[:24]
    try:
        known = read_json(memo, _Known, "compiler record")
        Path(known.library or known.prefix).stat()
    except (UsageError, OSError):
        known = _ask(compiler)
        with contextlib.suppress(OSError):
            write_json(memo, known)
    options = (o for o in arguments.options(flags) if o[0].startswith(("--target=", "-target")))
    named = [option[-1].removeprefix("--target=") for option in options]
    toolchain = Toolchain(
        Path(known.prefix), known.version, Path(known.library) if known.library else None
    )
    return toolchain, _without_vendor(named[-1] if named else known.triple)


def _without_vendor(triple: str) -> str:
    """Debian's clang says x86_64-pc-linux-gnu where conda-forge's says x86_64-conda-linux-gnu."""
    return "-".join(part for part in triple.split("-") if part not in ("pc", "conda", "unknown"))
