"""Builds recipes with stock tools. Whatever ships, or is replayed, is written from here."""

import hashlib
import os
from pathlib import Path

from grace.building.forking import apply_in_a_fork
from grace.core import arguments, stack
from grace.core.calls import Node
from grace.core.commands import Printed, execute
from grace.core.errors import CommandFailed, InputError
from grace.core.files import write_atomically
from grace.core.linkage import Evidence
from grace.core.mandate import FREE
from grace.core.outline import Names, Outline, unpromoted
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import NEVER, Source, Stop
from grace.routes import room
from grace.routes.route import APPLY, Route
from grace.toolchain.elf import Elf, is_elf
from grace.toolchain.outlining import read_outline


class Executor:
    """Runs every route's commands as the build would. A link that overflows is given room."""

    def __init__(self, route: Route, stop: Stop = NEVER) -> None:
        self._step = route.step
        self._stop = stop

    def __call__(self, command: list[str]) -> Printed:
        try:
            return self._run(command)
        except CommandFailed as error:
            if not room.overflow_in(error.errors):
                raise
            directory = self._step.directory or ""
            with room.with_room(command, error.errors, directory, self._errors_of) as roomier:
                return self._run(roomier)

    def _run(self, command: list[str]) -> Printed:
        step = self._step
        return execute(command, step.directory, self._stop.seconds_left, b"", step.environment)

    def _errors_of(self, command: list[str]) -> str:
        return os.fsdecode(self._run(command).stderr)


def read_module(route: Route, name: str, folder: Path) -> tuple[Source, str]:
    """The step's IR before any pass, and the file that holds it. Messages call the step `name`."""
    try:
        module = route.read_module(Executor(route), str(folder))
        return Source(name, Path(route.step.locate(module)).read_bytes()), module
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except CommandFailed as error:
        raise InputError.about(name, error) from None


def generate_object(route: Route, recipe: Recipe, bitcode: str) -> None:
    """Unless the route's link takes the bitcode itself, or the object is there."""
    command = route.compiling(recipe, bitcode)
    if command and not Path(route.object_of(bitcode)).exists():
        Executor(route)(command)


def read_source(route: Route, name: str) -> Source:
    """The step's IR, for a caller that builds nothing from it."""
    with scratch_folder() as scratch:
        return read_module(route, name, scratch)[0]


class Builder:
    """Builds one module's recipes in `folder`, each once. Threads may build different recipes.

    A recipe of None stands for the compiler's own output. One that a tool refuses raises
    CommandFailed. `has_printed` says whether any tool had something to say. Set `mandate` before
    the first recipe is built.
    """

    def __init__(
        self,
        route: Route,
        folder: Path,
        module: str,
        needs_lowering: bool,
        *,
        reports_frames: bool = False,
        may_fork: bool = False,
    ) -> None:
        self.has_printed = False
        self.mandate = FREE
        self._route = route
        self._folder = folder
        self.module = module
        self._needs_lowering = needs_lowering
        self._reports_frames = reports_frames
        self._may_fork = may_fork
        self._built: set[Path] = set()
        self._frames: dict[Recipe | None, dict[str, int]] = {}
        self._own_evidence: Evidence | None = None

    def _path(self, recipe: Recipe | None, form: str) -> Path:
        # Names of one length, since the length of a program's path can shift its timing.
        return self._folder / (hashlib.sha256(ascii(recipe).encode()).hexdigest()[:16] + form)

    def _run(self, command: list[str], stop: Stop) -> Printed:
        if self._may_fork and APPLY in command:
            printed = apply_in_a_fork(command, stop.seconds_left)
        else:
            printed = Executor(self._route, stop)(command)
        self.has_printed |= any(printed)
        return printed

    def adopt(self, data: bytes, recipe: Recipe | None = None, form: str = ".o") -> None:
        """Take a file from a caller that has it already."""
        path = self._path(recipe, form)
        path.write_bytes(data)
        self._built.add(path)

    def adopt_evidence(self, evidence: Evidence) -> None:
        """The same for a link whose inputs have changed since."""
        self._own_evidence = evidence

    def file(self, recipe: Recipe | None, form: str = ".o", stop: Stop = NEVER) -> Path:
        path, route = self._path(recipe, form), self._route
        if path in self._built:
            return path
        if not recipe:
            self._run(route.plain(str(path), form, self.module), stop)
        elif form in arguments.IR_SUFFIXES:
            self._optimise(recipe, path, stop)
        else:
            bitcode = str(self.file(recipe, ".bc", stop))
            last = route.generate(recipe, bitcode, str(path), form) + route.report_flags(str(path))
            commands = [*filter(None, [route.compiling(recipe, bitcode)]), last]
            if self._reports_frames and form == ".o":
                printed = Executor(route, stop)(route.reporting_frames(commands.pop(0)))
                self._frames[recipe] = stack.frames_in(printed.text)
            for command in commands:
                self._run(command, stop)
        self._built.add(path)
        return path

    def _optimise(self, recipe: Recipe, path: Path, stop: Stop) -> None:
        route, lowering, mandate = self._route, self._needs_lowering, self.mandate
        for name, content in route.decisions(recipe, lowering, str(path), mandate).items():
            Path(name).write_bytes(content)
        for command in route.optimise(recipe, lowering, self.module, str(path), mandate):
            self._run(command, stop)

    def is_repeatable(self, recipe: Recipe) -> bool:
        """Some of LLVM's passes follow the addresses of values, which change from run to run."""
        first = (path := self.file(recipe, ".bc")).read_bytes()
        self._optimise(recipe, again := path.with_suffix(".again.bc"), NEVER)
        return again.read_bytes() == first

    def name_surplus(self, recipe: Recipe | None) -> int:
        """A library with versions and no soname holds its own path, which here is a longer one."""
        path = self._path(recipe, ".o")
        if not self._route.is_whole_program or not is_elf(data := self.file(recipe).read_bytes()):
            return 0
        names = (Elf(data).contents(s) for s in Elf(data).sections if s.name == ".dynstr")
        holds_it = any(bytes(path) in table for table in names)
        return len(bytes(path)) - len(os.fsencode(self._route.step.output)) if holds_it else 0

    def frames(self, recipe: Recipe | None) -> dict[str, int]:
        """Each function's stack frame in bytes."""
        if recipe:
            self.file(recipe)
            return self._frames[recipe]
        self._report_on_plain()
        return self._frames[None]

    def call_graph(self, recipe: Recipe | None) -> dict[str, Node]:
        """Of the IR from which the code is generated."""
        from grace.ir.text import Text  # its import would slow every replay

        route = self._route
        graph: dict[str, Node] = {}
        own = [] if recipe else route.own_modules(Executor(route), self._report_on_plain())
        for module in own or [str(self.file(recipe, ".bc"))]:
            text = execute(route.printing(module)).stdout.decode(errors="replace")
            graph |= Text(unpromoted(text) if own else text).call_graph()
        return graph

    def _report_on_plain(self) -> str:
        """One run gives the baseline's frames, and with them its reproduction or its reports."""
        route, path = self._route, str(self._folder / "again.o")
        if None not in self._frames:
            printed = route.report_on_plain(Executor(route), self.module, path)
            self._frames[None] = stack.frames_in(unpromoted(printed.text))
        return path

    def evidence(self, recipe: Recipe | None, stop: Stop = NEVER) -> Evidence:
        if not recipe and self._own_evidence:
            return self._own_evidence
        is_reported = not recipe and self._route.is_whole_program
        stem = self._report_on_plain() if is_reported else str(self.file(recipe, ".o", stop))
        return self._route.reports(stem, str(self._path(recipe, ".bc")) if recipe else None)

    def outline(self, recipe: Recipe | None, named: Names, stop: Stop = NEVER) -> Outline:
        return read_outline(self.evidence(recipe, stop).code, self._route.toolchain, named)

    def reproduction(self) -> bytes | None:
        """The compiler's own output as the route builds it, if that is another way at all."""
        if not self._route.reproducing(self.module, os.devnull):
            return None
        return Path(self._report_on_plain()).read_bytes()

    def regeneration(self) -> tuple[bytes, bytes] | None:
        """A link's own object, and that of its own IR, if recipes get another code generator."""
        route = self._route
        if not route.compiling(Recipe(()), os.devnull):
            return None
        stem = self._report_on_plain()
        [module] = route.own_modules(Executor(route), stem)
        return route.reports(stem, None).code, Path(route.object_of(module)).read_bytes()

    def write(self, recipe: Recipe | None, output: Path, form: str = ".o") -> None:
        route = self._route
        if form == ".o" and route.writes_side_files:
            output.parent.mkdir(parents=True, exist_ok=True)
            path = route.name_for(output)
            if recipe:
                bitcode = str(self.file(recipe, ".bc"))
                generate_object(route, recipe, bitcode)
                route.generate_in_place(Executor(route), recipe, bitcode, path)
            else:
                self._run(route.plain(path, form, self.module), NEVER)
            return
        data = self.file(recipe, form).read_bytes()
        if form == ".ll" and data.startswith(b"; ModuleID = '" + bytes(self._folder)):
            data = data.partition(b"\n")[2]  # a comment that would differ on every run
        write_atomically(output, data)
