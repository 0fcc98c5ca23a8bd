"""Checks what GRACE needs, by using it."""

import importlib.util
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from grace.api.tune import tune
from grace.config import Settings
from grace.core.errors import GraceError
from grace.core.folders import cache_dir, data_dir
from grace.core.scratch import scratch_folder
from grace.records import Failed
from grace.toolchain import discovery
from grace.toolchain.model import TUNING_MAJORS, Toolchain
from grace.toolchain.rust import of_rustc

_EXTRAS = {
    "train": ("numpy", "autograd", "sklearn", "pypi_simple"),
    "bench": ("optuna", "opentuner", "matplotlib"),
    "cluster": ("distributed",),
}
_PROBES = {
    "C": ("probe.c", "#include <string.h>\nint f(char *s) { return strlen(s) > 1; }\n"),
    "C++": ("probe.cpp", "#include <string>\nint f(std::string &s) { return s.size() > 1; }\n"),
}


class Finding(NamedTuple):
    status: Literal["ok", "note", "problem"]
    subject: str
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    """In a crate's folder Rust is what matters, and elsewhere clang."""
    is_a_crate = Path("Cargo.toml").is_file()
    if (rustc := os.environ.get("RUSTC") or shutil.which("rustc")) or is_a_crate:
        yield from _examine_rust(rustc or "rustc", "problem" if is_a_crate else "note")
    for found in discovery.discover():
        if reason := discovery.objection(found, discovery.OBJECT_TOOLS, TUNING_MAJORS):
            yield Finding("note", "passed over", reason)
    try:
        toolchain = discovery.select(settings.llvm, download=False)
    except GraceError as error:
        yield Finding("note" if is_a_crate else "problem", "LLVM", str(error))
    else:
        yield Finding("ok", "LLVM", f"{toolchain.version} in {toolchain.prefix}")
        if toolchain.library:
            yield Finding("ok", "libLLVM", str(toolchain.library))
        else:
            yield Finding("note", "libLLVM", "none, so each trial starts opt, which is slower")
        for tool in discovery.OBJECT_TOOLS:
            yield Finding("ok", tool, toolchain.tool(tool))
        yield from (_probe(toolchain, language) for language in _PROBES)
    for name, folder in (("cache", cache_dir()), ("data", data_dir())):
        if os.access(next(p for p in (folder, *folder.parents) if p.exists()), os.W_OK):
            yield Finding("ok", f"{name} folder", str(folder))
        else:
            mend = f"{folder} is not writable; set GRACE_{name.upper()}_DIR"
            yield Finding("problem", f"{name} folder", mend)
    for extra, modules in _EXTRAS.items():
        if all(map(importlib.util.find_spec, modules)):
            yield Finding("ok", f"{extra} extra", "installed")
        else:
            yield Finding("note", f"{extra} extra", f"to add it: pip install '.[{extra}]'")


def _examine_rust(rustc: str, gravity: Literal["note", "problem"]) -> Iterator[Finding]:
    try:
        toolchain, _ = of_rustc(rustc)
    except GraceError as error:
        yield Finding(gravity, "Rust", str(error))
        return
    yield Finding("ok", "Rust", f"LLVM {toolchain.version} in {toolchain.library}")
    cores = toolchain.prefix.glob("*/lib/libcore-*.rlib")
    yield Finding("ok", "Rust targets", ", ".join(sorted({core.parts[-3] for core in cores})))
    if not shutil.which("grace-cc"):
        yield Finding(gravity, "grace-cc", "Cargo needs it on PATH; run `pip install .`")


def _probe(toolchain: Toolchain, language: str) -> Finding:
    name, text = _PROBES[language]
    with scratch_folder() as scratch:
        (scratch / name).write_text(text)
        try:
            [record] = tune(
                (scratch / name), llvm=toolchain.prefix, top=1, refine="none", no_cache=True
            )
        except GraceError as error:
            return Finding("problem", language, str(error))
    if isinstance(record, Failed):
        mend = f"install the {language} library's headers, or run `grace toolchain install`"
        return Finding("problem", language, f"{record.error}; {mend}")
    return Finding("ok", language, "a small program was tuned")
