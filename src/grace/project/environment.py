"""The environment in which the user's build finds the launcher."""

import logging
import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from grace import config
from grace.cc.launcher import without_ourselves
from grace.project.cargo import is_cargo_build
from grace.routes.invocation import Invocation, is_clang
from grace.toolchain import discovery
from grace.toolchain.model import Toolchain

_CMAKE_STEPS = ("C_COMPILER", "CXX_COMPILER", "C_LINKER", "CXX_LINKER")

log = logging.getLogger(__name__)


def launcher_environment(settings: config.Settings, build: str) -> dict[str, str]:
    """The user's own, with every variable that a build may take its compiler from."""
    script = Path(sysconfig.get_path("scripts"), "grace-cc")
    launcher = [str(script)] if script.is_file() else [sys.executable, "-m", "grace", "cc"]
    environment = dict(os.environ)
    if given := (*settings.exclude, *config.excluded_by_variable()):
        rooted = (f"{Path.cwd()}/{pattern}" for pattern in given)  # launchers run in other folders
        environment[config.EXCLUDE_VARIABLE] = ",".join((*given, *rooted))
    if wrapper := str(script) if script.is_file() else shutil.which(script.name):
        environment["RUSTC_WRAPPER"] = wrapper
    # A replay by Cargo has the user's own CC, so its build scripts must have that now.
    return (
        environment
        if is_cargo_build(build)
        else _with_clang(environment, launcher, settings, build)
    )


def _with_clang(
    environment: dict[str, str], launcher: list[str], settings: config.Settings, build: str
) -> dict[str, str]:
    c, cpp = (without_ourselves(shlex.split(environment.get(name, ""))) for name in ("CC", "CXX"))
    if settings.llvm or not (c and is_clang(c[_position(c)])):
        toolchain = discovery.select(settings.llvm)
        clang, plus = toolchain.tool("clang"), toolchain.find("clang++")
        c = _replaced("CC", c, [clang], toolchain)
        cpp = _replaced(
            "CXX", cpp, [str(plus)] if plus else [clang, "--driver-mode=g++"], toolchain
        )
        # Last, so that a build which names plain `clang` finds one on a machine that has none.
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str(toolchain.prefix / "bin")])
    c, cpp = _from_any_folder(c), _from_any_folder(cpp or [*c, "--driver-mode=g++"])
    environment |= {f"CMAKE_{step}_LAUNCHER": ";".join(launcher) for step in _CMAKE_STEPS}
    if "cmake" in build or any(next(Path().glob(f"{up}CMakeLists.txt"), None) for up in ("", "*/")):
        # CMake would assemble with the first word of CC. Makefiles have other uses for the name.
        environment.setdefault("ASM", shlex.join(c[_position(c) :]))
        # It would take "grace-" for a cross prefix, and look for grace-llvm-ar to archive bitcode.
        if launcher[1:] == [] and (script := Path(launcher[0]).with_name("grace")).is_file():
            launcher = [str(script), "cc"]
    return environment | {"CC": shlex.join([*launcher, *c]), "CXX": shlex.join([*launcher, *cpp])}


def _position(words: list[str]) -> int:
    """Of the compiler, which may come after ccache."""
    return words.index(Invocation(words, lambda kind, path: False).compiler)


def _from_any_folder(words: list[str]) -> list[str]:
    at = _position(words)
    compiler = str(Path(words[at]).absolute()) if os.sep in words[at] else words[at]
    return [*words[:at], compiler, *words[at + 1 :]]


def _replaced(variable: str, words: list[str], clang: list[str], toolchain: Toolchain) -> list[str]:
    """With `clang` for its compiler. Its flags stay."""
    if not words:
        return clang
    at = _position(words)
    own = discovery.of_compiler(words[at]) if is_clang(words[at]) else None
    if own and own.prefix.resolve() == toolchain.prefix.resolve():
        return words
    why = "--llvm names another" if own else "GRACE tunes only clang"
    log.warning(
        "%s is %s, but %s: building with %s, so the baseline is that compiler's",
        *(variable, words[at], why, clang[0]),
    )
    return [*words[:at], *clang, *words[at + 1 :]]
