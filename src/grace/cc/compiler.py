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
from grace.routes.invocation import is_clang, is_rustc
from grace.routes.step import Step
from grace.toolchain.model import TUNING_MAJORS, Toolchain


class _Known(msgspec.Struct, frozen=True):
    prefix: str
    version: str
    library: str
    triple: str


def _ask(compiler: str, plugin: Path | None) -> _Known:
    from grace.toolchain import discovery

    toolchain = (
        discovery.inspect_prefix(plugin.parent.parent)
        if plugin
        else discovery.of_compiler(compiler)
    )
    if not toolchain:
        raise ToolchainError(f"{plugin or compiler} does not say which LLVM it belongs to")
    if reason := discovery.objection(toolchain, ("opt", "llvm-size"), TUNING_MAJORS):
        raise ToolchainError(reason)
    triple = run_tool([compiler, "-dumpmachine"]).strip()
    return _Known(str(toolchain.prefix), toolchain.version, str(toolchain.library or ""), triple)


def identify(step: Step) -> tuple[Toolchain, str]:
    """The step's toolchain and its target. The toolchain of a link by GCC is its plug-in's."""
    compiler, flags = step.compiler or "", step.flags
    if is_rustc(compiler):  # rustup may choose another at any time, so nothing is kept
        from grace.core.rustc_arguments import RustcArguments
        from grace.toolchain.rust import of_rustc

        toolchain, host = of_rustc(compiler, step.environment)
        return toolchain, _without_vendor(RustcArguments(flags).value("--target") or host)
    named_plugin = arguments.llvm_plugin(flags)
    plugin = Path(step.locate(named_plugin)).resolve() if named_plugin else None
    plugin = plugin if plugin and not is_clang(compiler) else None
    path = Path(shutil.which(compiler) or compiler).absolute()
    status = path.stat()
    # A link to ccache stands for whichever clang comes next on PATH.
    search = "" if "clang" in path.resolve().name else os.environ.get("PATH", "")
    identity = os.fsencode(f"{path} {status.st_mtime_ns} {status.st_size} {search} {plugin}")
    memo = cache_dir() / "compilers-1" / hashlib.sha256(identity).hexdigest()[:24]
    try:
        known = read_json(memo, _Known, "compiler record")
        Path(known.library or known.prefix).stat()
    except (UsageError, OSError):
        known = _ask(compiler, plugin)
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
