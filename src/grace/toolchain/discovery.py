"""Finds the LLVM installations on this machine, and picks the one that a run uses."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from grace.core.commands import run_tool
from grace.core.errors import CommandFailed, ToolchainError
from grace.toolchain import managed
from grace.toolchain.model import TUNING_MAJORS, Toolchain

IR_TOOLS = ("opt",)
OBJECT_TOOLS = ("clang", "opt", "llvm-size")
_UNSUPPORTED = f"is not supported for this; use LLVM {TUNING_MAJORS[0]} or newer"
_SYSTEM_PREFIXES = (
    "usr/lib/llvm-*",
    "usr/lib64/llvm*",
    "usr/local/llvm*",
    "usr/local/opt/llvm*",
    "opt/homebrew/opt/llvm*",
)


def inspect_prefix(prefix: Path, witness: Path | None = None) -> Toolchain | None:
    """Describe the LLVM under `prefix`, taking its version from `witness` or one of its tools."""
    for tool in [witness] if witness else [prefix / "bin/opt", prefix / "bin/clang"]:
        try:
            banner = run_tool([tool, "--version"], timeout_s=30)
        except CommandFailed:
            continue
        if found := re.search(r"(?:LLVM|clang) version ((\d+)\.\d+\.\d+)", banner):
            is_managed = prefix.resolve() in map(Path.resolve, managed.installed_prefixes())
            return Toolchain(prefix, found[1], _library(prefix, found[2]), is_managed)
    return None


def _library(prefix: Path, major: str) -> Path | None:
    names = (f"libLLVM.so.{major}*", f"libLLVM-{major}.so*", "libLLVM*.dylib")
    # Debian keeps it in the system's folder, and links to it only from the -dev package.
    folders = ("lib", "lib64", *(["../*-linux-*"] if prefix.parent == Path("/usr/lib") else []))
    matches = (sorted(prefix.glob(f"{lib}/{name}")) for lib in folders for name in names)
    return next((path for paths in matches for path in paths if path.is_file()), None)


def of_compiler(compiler: str) -> Toolchain | None:
    """The installation that the command `compiler` belongs to."""
    found = shutil.which(compiler)
    if not found:
        return None
    try:
        # Asking clang sees through links and through stand-ins such as ccache's.
        resources = run_tool([found, "-print-resource-dir"], timeout_s=30).strip()
    except CommandFailed:
        return None
    prefixes = [Path(found).resolve().parent.parent, *Path(resources).parents[2:3]]
    toolchains = [t for prefix in prefixes if (t := inspect_prefix(prefix, Path(found).absolute()))]
    return next((t for t in toolchains if t.library), toolchains[0] if toolchains else None)


def _may_be(prefix: Path, major: int | None) -> bool:
    named = re.fullmatch(r"llvm[-@]?(\d+)", prefix.name)
    return not major or not named or int(named[1]) == major


def discover(major: int | None = None) -> list[Toolchain]:
    """Every installation, newest known release first; the user's own comes before a managed one.

    With `major`, a folder that is named after another release is spared the asking.
    """
    on_path = (
        tool.resolve().parent.parent
        for folder in os.get_exec_path()
        for pattern in ("opt", "clang-[0-9]*")
        for tool in Path(folder).glob(pattern)
    )
    system = (prefix for pattern in _SYSTEM_PREFIXES for prefix in Path("/").glob(pattern))
    prefixes = dict.fromkeys(
        p.resolve() for p in (*on_path, *system, *managed.installed_prefixes())
    )
    found = [
        toolchain
        for prefix in prefixes
        if _may_be(prefix, major) and (toolchain := inspect_prefix(prefix))
    ]
    return sorted(
        found, key=lambda toolchain: (toolchain.is_unknown, -toolchain.major, toolchain.managed)
    )


def _installed(major: int | None) -> Iterator[Toolchain]:
    if on_path := of_compiler("clang"):
        yield on_path
    yield from (t for t in discover(major) if major in (None, t.major))


def objection(toolchain: Toolchain, tools: tuple[str, ...], majors: tuple[int, ...]) -> str | None:
    """Why `toolchain` cannot serve, and how to mend that."""
    if toolchain.major not in majors and not toolchain.is_unknown:
        return f"LLVM {toolchain.version} in {toolchain.prefix} {_UNSUPPORTED}"
    missing = toolchain.missing(tools)
    return toolchain.complaint(missing) if missing else None


def select(
    request: str | None,
    tools: tuple[str, ...] = OBJECT_TOOLS,
    majors: tuple[int, ...] = TUNING_MAJORS,
    *,
    download: bool = True,
) -> Toolchain:
    """Resolve `--llvm`: a major version, an install prefix, or None for the default."""
    if request and not request.isdecimal():
        toolchain = inspect_prefix(Path(request).expanduser().absolute())
        if not toolchain:
            raise ToolchainError(
                f"--llvm {request}: neither a major version nor a folder with bin/opt or bin/clang"
            )
        if reason := objection(toolchain, tools, majors):
            raise ToolchainError(reason)
        return toolchain
    major = int(request) if request else None
    if major is not None and major < max(majors) and major not in majors:
        raise ToolchainError(f"LLVM {major} {_UNSUPPORTED}")
    for toolchain in _installed(major):
        if major in (None, toolchain.major) and not objection(toolchain, tools, majors):
            return toolchain
    if major and major not in managed.RELEASES:
        raise ToolchainError(
            f"LLVM {major} is not installed, and GRACE cannot fetch it; give its prefix"
        )
    if not download:
        raise ToolchainError(
            f"no usable LLVM found; run `grace toolchain install {major or managed.DEFAULT_MAJOR}`"
        )
    return select(str(managed.install(major or managed.DEFAULT_MAJOR)), tools, majors)
