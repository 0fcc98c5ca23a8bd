"""Runs the user's build and tests with the launcher in place, and sees what the launcher did."""

import logging
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grace import routes
from grace.cc import session, stats
from grace.cc.launcher import without_ourselves
from grace.cc.session import Served, Session
from grace.core import arguments, logs, reasons
from grace.core.errors import InputError
from grace.core.shell import Finished, run_shell
from grace.lock import Key, LockEntry, write_lock
from grace.objectives.objective import Objective
from grace.project.images import Images
from grace.toolchain import discovery
from grace.toolchain.objects import code_digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildCommands:
    build: str
    clean: str | None = None
    check: str | None = None
    run: str | None = None
    limit_s: float | None = None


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
    steps = ("C_COMPILER", "CXX_COMPILER", "C_LINKER", "CXX_LINKER")
    return environment | {f"CMAKE_{step}_LAUNCHER": ";".join(launcher) for step in steps}


class Build:
    def __init__(
        self,
        commands: BuildCommands,
        environment: Mapping[str, str],
        lock: Path,
        folder: Path,
        objective: Objective,
    ) -> None:
        self.units: dict[Key, Served] = {}
        self.links: dict[Path, list[str]] = {}
        self.images = Images((), ())
        self.seconds = 0.0
        self.check_seconds = 0.0
        self._objective = objective
        self._commands = commands
        self._session = Session(folder)
        self._session.ask_for(*routes.lock_kinds(objective.name))
        self._environment = {**environment, session.VARIABLE: str(folder), "GRACE_LOCK": str(lock)}
        self._environment.pop(logs.VARIABLE, None)
        if log.isEnabledFor(logging.DEBUG):
            self._environment[logs.VARIABLE] = str(self._session.log)
        self._objects: dict[Key, list[Path]] = {}
        self._installed: dict[Key, LockEntry] = {}
        self._check_timeout_s: float | None = None
        self._build_timeout_s: float | None = None

    def _run(self, command: str, timeout_s: float | None = None) -> Finished:
        done = run_shell(command, self._environment, timeout_s)
        if (launchers := self._session.log).exists():
            log.debug("the launchers logged:\n%s", launchers.read_text("utf-8", "replace").rstrip())
            launchers.unlink()
        return done

    def survey(self, artifact: Path | None) -> None:
        """Build and test untuned, and learn the units and the images."""
        write_lock(self._session.lock, [])
        if self._commands.clean:
            self._run(self._commands.clean)  # on a fresh checkout there may be nothing to clean
        built = self._run(self._commands.build)
        if built.status != 0:
            raise InputError(f"the untuned build {built.describe()}")
        self.seconds = built.seconds
        self.links = {
            path: flags for path, flags in self._session.links().items() if path.is_file()
        }
        # A build may run what it has compiled, and a tuned one takes a few times as long.
        self._build_timeout_s = 60 + 3 * built.patience_s
        self._learn_units()
        images = {*self.links, *([artifact.absolute()] if artifact else ())}
        self.images = Images(sorted(images), (unit.output for unit in self.compiles))
        if self._commands.check:
            checked = self._run(self._commands.check, self._commands.limit_s)
            if checked.status != 0:
                raise InputError(f"on the untuned build, --check {checked.describe()}")
            self.check_seconds = checked.seconds
            self._check_timeout_s = checked.patience_s + self._build_timeout_s

    def _learn_units(self) -> None:
        for served in self._session.collect():
            step = served.step
            if step.objective == self._objective.name and Path(step.locate(step.name)).is_file():
                self.units.setdefault(served.key, served)
                self._objects.setdefault(served.key, []).append(served.output)
        verdicts = stats.totals(str(self._session.stats))
        if reasons.EXCLUDED_LINK in verdicts or (
            self.lto_links and reasons.EXCLUDED_LTO in verdicts
        ):
            raise InputError(
                "a source that the settings exclude is compiled with -flto, so tuning the link "
                "would change it too; compile it with -fno-lto"
            )
        # A link is tuned for size, so only where its code is compiled for size.
        levels = {arguments.level(link.step.flags) for link in self.lto_links}
        for link in () if self.lto_compiles or levels & {"Os", "Oz"} else self.lto_links:
            del self.units[link.key]
        if not self.compiles and not self.lto_links:
            raise InputError(self._why_nothing_was_seen())

    @property
    def compiles(self) -> list[Served]:
        """The steps that generate code for one part of the program."""
        coding = (unit for unit in self.units.values() if unit.route_type.has_module)
        return [unit for unit in coding if not unit.route_type.is_whole_program]

    @property
    def lto_compiles(self) -> list[Served]:
        return [unit for unit in self.units.values() if not unit.route_type.has_module]

    @property
    def lto_links(self) -> list[Served]:
        return [unit for unit in self.units.values() if unit.route_type.is_whole_program]

    def run_workload(self, timeout_s: float | None) -> Finished:
        return self._run(self._commands.run or "", timeout_s)

    def offer(self, key: Key, code: str | None, built: Path) -> None:
        """For builds that are only timed: the launcher takes `built` in place of compiling.

        A `code` of None stands for clang's own object.
        """
        if built.is_file() and code_digest(built.read_bytes()) == (code or self.units[key].code):
            shutil.copyfile(built, self._session.offered(key, code or ""))

    def withdraw_offers(self) -> None:
        self._session.withdraw_offers()

    def _why_nothing_was_seen(self) -> str:
        verdicts = stats.totals(str(self._session.stats))
        seen = ", ".join(f"{reason} ({calls})" for reason, (calls, _, _) in verdicts.items())
        levels, build_type = (
            ("-O2 or -O3", "Release") if self._objective.is_timed else ("-Os or -Oz", "MinSizeRel")
        )
        example = f"--build 'make CC=\"$CC\" CFLAGS={levels[-3:]}' --clean 'make clean'"
        if not verdicts:
            return (
                "the build never ran the launcher: it is up to date, or it names its own compiler. "
                f"Make it start afresh and use $CC, as in {example}"
            )
        if self.units:
            return (
                "the build compiles with -flto, so only its link can be tuned; the launcher saw "
                f"none that it can tune ({seen}). Link through $CC, with -flto -fuse-ld=lld"
            )
        return (
            f"the build has no tunable compile; the launcher passed through: {seen}. It needs "
            f"clang with -c and {levels}, as in {example}, or CMake's {build_type} build type"
        )

    def install(self, entries: Iterable[LockEntry], also: Collection[Key] = ()) -> Finished:
        """Rebuild with exactly `entries` tuned. Units in `also` are rebuilt even if unchanged."""
        wanted = {e.key: msgspec.structs.replace(e, failed_check=()) for e in entries if e.recipe}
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
        """Leave behind no tuned object or image that the tests may not have seen."""
        self._delete(self._installed)
        for image in self.links if self._installed or self._commands.run else ():
            image.unlink(missing_ok=True)

    def _missed(self, keys: Collection[Key]) -> list[Key]:
        served = {(report.key, report.code) for report in self._session.collect()}
        codes = {k: self._installed[k].code if k in self._installed else None for k in keys}
        seen = {key for key, _ in served}
        return sorted(k for k, c in codes.items() if ((k, c) not in served if c else k not in seen))

    def passes_check(self) -> bool:
        check = self._commands.check
        return not check or self._run(check, self._check_timeout_s).status == 0
