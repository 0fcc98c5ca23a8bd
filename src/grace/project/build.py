"""Runs the user's build and tests with the launcher in place, and sees what the launcher did."""

import os
import shlex
import sys
import sysconfig
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from grace.cc import session, stats
from grace.cc.command import without_ourselves
from grace.cc.session import Served, Session
from grace.core.errors import InputError
from grace.core.shell import Finished, run_shell
from grace.lock import Entry, Key, write_lock
from grace.toolchain import discovery


@dataclass(frozen=True)
class Commands:
    build: str
    clean: str | None = None
    check: str | None = None


def launcher_environment(llvm: str | None) -> dict[str, str]:
    """The user's environment, with every variable that a build may take its compiler from."""
    script = Path(sysconfig.get_path("scripts"), "grace-cc")
    launcher = [str(script)] if script.is_file() else [sys.executable, "-m", "grace", "cc"]
    environment = dict(os.environ)
    compilers = {
        name: without_ourselves(shlex.split(environment.get(name, ""))) for name in ("CC", "CXX")
    }
    if llvm or not any("clang" in word for word in compilers["CC"]):
        toolchain = discovery.select(llvm)
        clang = toolchain.tool("clang")
        plus = toolchain.find("clang++")
        compilers = {"CC": [clang], "CXX": [str(plus)] if plus else [clang, "--driver-mode=g++"]}
        # Last, so that a build which names plain `clang` finds one on a machine that has none.
        environment["PATH"] = os.pathsep.join([*os.get_exec_path(), str(toolchain.prefix / "bin")])
    elif not compilers["CXX"]:
        compilers["CXX"] = [*compilers["CC"], "--driver-mode=g++"]
    environment |= {name: shlex.join([*launcher, *words]) for name, words in compilers.items()}
    return environment | {f"CMAKE_{x}_COMPILER_LAUNCHER": ";".join(launcher) for x in ("C", "CXX")}


def object_path(served: Served) -> Path:
    return Path(served.directory, served.output)


class Build:
    def __init__(
        self, commands: Commands, environment: Mapping[str, str], lock: Path, folder: Path
    ) -> None:
        self.units: dict[Key, Served] = {}
        self.seconds = 0.0
        self._commands = commands
        self._session = Session(folder)
        self._environment = {**environment, session.VARIABLE: str(folder), "GRACE_LOCK": str(lock)}
        self._objects: dict[Key, list[Path]] = {}
        self._installed: dict[Key, Entry] = {}
        self._check_timeout_s: float | None = None
        self._build_timeout_s: float | None = None

    def _run(self, command: str, timeout_s: float | None = None) -> Finished:
        return run_shell(command, self._environment, timeout_s)

    def survey(self) -> None:
        """Build and test untuned, and learn the units."""
        write_lock(self._session.lock, [])
        if self._commands.clean:
            self._run(self._commands.clean)  # on a fresh checkout there may be nothing to clean
        built = self._run(self._commands.build)
        if built.status != 0:
            raise InputError(f"the untuned build {built.describe()}")
        self.seconds = built.seconds
        # A build may run what it has compiled, and a tuned one takes a few times as long.
        self._build_timeout_s = 60 + 3 * built.patience_s
        for served in self._session.collect():
            if Path(served.directory, served.source).is_file():
                self.units.setdefault(served.key, served)
                self._objects.setdefault(served.key, []).append(object_path(served))
        if not self.units:
            raise InputError(self._why_nothing_was_seen())
        if self._commands.check:
            checked = self._run(self._commands.check)
            if checked.status != 0:
                raise InputError(f"on the untuned build, --check {checked.describe()}")
            self.seconds += checked.seconds
            self._check_timeout_s = checked.patience_s + self._build_timeout_s

    def _why_nothing_was_seen(self) -> str:
        reasons = stats.totals(str(self._session.stats))
        seen = ", ".join(f"{reason} ({calls})" for reason, (calls, _, _) in reasons.items())
        example = "--build 'make CC=\"$CC\" CFLAGS=-Oz' --clean 'make clean'"
        if not reasons:
            return (
                "the build never ran the launcher: it is up to date, or it names its own compiler. "
                f"Make it start afresh and use $CC, as in {example}"
            )
        return (
            f"the build has no tunable compile; the launcher passed through: {seen}. It needs "
            f"clang with -c and -Os or -Oz, as in {example}, or CMake's MinSizeRel build type"
        )

    def install(self, entries: Iterable[Entry], also: Collection[Key] = ()) -> Finished:
        """Rebuild with exactly `entries` tuned. Units in `also` are rebuilt even if unchanged."""
        wanted = {entry.key: entry for entry in entries if entry.recipe}
        changed = {k for k in self.units if k in also or wanted.get(k) != self._installed.get(k)}
        write_lock(self._session.lock, wanted.values())
        self._session.collect()
        self._delete(changed)
        self._installed = wanted
        built = self._run(self._commands.build, self._build_timeout_s)
        missed = self._missed(changed) if built.status == 0 else []
        if missed and self._commands.clean:
            self._run(self._commands.clean)
            built = self._run(self._commands.build, self._build_timeout_s)
            missed = self._missed(changed) if built.status == 0 else []
        if missed:
            raise InputError(
                f"the build did not compile {missed[0].source} as asked, so its tests would prove "
                "nothing; give --clean a command that makes the build start afresh"
            )
        return built

    def _delete(self, keys: Iterable[Key]) -> None:
        # No build tool notices a changed pipeline, but all notice a missing object.
        for key in keys:
            for path in self._objects[key]:
                path.unlink(missing_ok=True)

    def abandon(self) -> None:
        """Leave behind no tuned object that the tests may not have seen."""
        self._delete(self._installed)

    def _missed(self, keys: Collection[Key]) -> list[Key]:
        served = {(report.key, report.code) for report in self._session.collect()}
        codes = {k: self._installed[k].code if k in self._installed else None for k in keys}
        seen = {key for key, _ in served}
        return sorted(k for k, c in codes.items() if ((k, c) not in served if c else k not in seen))

    def passes(self, entries: Iterable[Entry]) -> bool:
        if self.install(entries).status != 0:
            return False
        check = self._commands.check
        return not check or self._run(check, self._check_timeout_s).status == 0
