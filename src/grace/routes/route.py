"""What every route provides, and the plan that they all share: extract, optimise, generate."""

from __future__ import annotations

import abc
import os

from grace.core import arguments, reasons

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import ClassVar

    from grace.core.commands import Command, Execute, Printed
    from grace.core.linkage import Evidence
    from grace.core.mandate import Mandate
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation
    from grace.routes.step import Step
    from grace.toolchain.model import Toolchain

APPLY = "grace.worker.apply"
_PIECE = 30_000  # characters
_SWAY_CLANG = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH"),
    *("SDKROOT", "SOURCE_DATE_EPOCH", "CCC_OVERRIDE_OPTIONS"),
)


class Route(abc.ABC):
    """One step, and the stock commands that carry a recipe out on it."""

    # The `kind` of its lock entries, for each objective that a build may tune it for.
    lock_kinds: ClassVar[dict[str, str]] = {}
    # Whether it generates code, and so has a module to search on.
    has_module: ClassVar[bool] = True
    # Whether its module is all that a link keeps. Such a step has many inputs and no source.
    is_whole_program: ClassVar[bool] = False
    # Whether its build tool rebuilds it without all that came before, such as its libraries.
    is_rebuilt_alone: ClassVar[bool] = False
    # Whether its build tool reads only the first line of a rule in the dependency file.
    has_one_line_rules: ClassVar[bool] = False
    when_unproven: ClassVar[Reason] = reasons.NOT_REPRODUCED
    when_excluded: ClassVar[Reason] = reasons.EXCLUDED
    when_holding_excluded: ClassVar[Reason] = reasons.EXCLUDED_LINK

    def __init__(self, step: Step, toolchain: Toolchain) -> None:
        self.step = step
        self.toolchain = toolchain
        self._intent: Intent | None = None

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        """The step, the reason why it cannot be tuned, or None if it is not this route's."""
        return None

    @property
    def compiler(self) -> str:
        return self.step.compiler or self.toolchain.tool("clang")

    @property
    def lock_kind(self) -> str:
        return self.lock_kinds[self.step.objective]

    @abc.abstractmethod
    def identity(self, lock_folder: str) -> tuple[str, str]:
        """The name and the flags that key its lock entry, the same in every checkout."""

    def folders(self, lock_folder: str) -> str:
        """What tells apart two units of one identity. Another build may spell it otherwise."""
        return ""

    def code_of(self, execute: Execute, output: str) -> tuple[str, ...]:
        """The digest of what the step wrote, then any that an earlier release took of the same."""
        from grace.toolchain.objects import code_digests

        with open(output, "rb") as file:
            return code_digests(file.read())

    def dependency_file(self) -> str | None:
        """The one that the user's command writes."""
        from grace.routes import depfile

        return depfile.path_of(self.step)

    def at_a_fixed_time(self) -> Route:
        """This route, or one whose commands all give the same code where the clock shows in it."""
        return self

    def source_digest(self) -> str:
        """Changes when the step's source is edited. Empty for a step that has none."""
        return ""

    def intent(self, execute: Execute) -> Intent:
        """What the tools say that the user's command will do. They are asked once."""
        self._intent = self._intent or self._inquire(execute)
        return self._intent

    @abc.abstractmethod
    def _inquire(self, execute: Execute) -> Intent: ...

    def included_files(self, execute: Execute) -> list[str]:
        """What the preprocessor reads for it."""
        return []

    def merged_sources(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        """For a whole program: the source of each part, and the file that brought that part."""
        return []

    @abc.abstractmethod
    def read_module(self, execute: Execute, folder: str) -> str:
        """The path of a file with the step's IR before any pass. It may write in `folder`."""

    def read_module_for_the_build(
        self, execute: Execute, folder: str
    ) -> tuple[str, Printed | None]:
        """As `read_module`, with the diagnostics of the user's command and its dependency file.

        The second value is None where only running that command can give them.
        """
        return self.read_module(execute, folder), None

    def targeting(self, triple: str) -> Route:
        """This route, once the target of its module is known."""
        return self

    def with_flags(self, flags: tuple[str, ...]) -> Route:
        return type(self)(self.step.replace(flags=(*self.step.flags, *flags)), self.toolchain)

    def annotating(self, module: str, output: str, mandate: Mandate) -> tuple[list[Command], str]:
        """The commands that give the module the counts of its profile, and the file that has them.

        There are none if it has them already, or the step's intent names no profile.
        """
        profile = self._intent and self._intent.profile
        if not profile or not profile.is_for_ir:
            return [], module
        from grace.routes.profile import annotating

        return [annotating(self.toolchain, profile, mandate, module, output)], output

    def deferring_flags(self, mandate: Mandate) -> tuple[str, ...]:
        """What makes the user's command leave its passes to a later step, if it safely can."""
        return ()

    @abc.abstractmethod
    def plain(self, output: str, form: str = ".o", module: str | None = None) -> Command:
        """What the user would run without GRACE. `module` is what `read_module` returned."""

    def reproducing(self, module: str, output: str) -> Command | None:
        """From `module` to what `plain` writes, with the back end that recipes get.

        None where that back end is the user's own command anyway.
        """
        return None

    def report_flags(self, stem: str) -> list[str]:
        """What makes a link keep its code and explain itself, in files named after `stem`."""
        return []

    def report_on_plain(self, execute: Execute, module: str, stem: str) -> Printed:
        """Build the baseline again as `stem`, with its reports. What is printed has its frames."""
        command = self.reproducing(module, stem) or self.plain(stem, ".o", module)
        return execute(self.reporting_frames(command))

    def own_modules(self, execute: Execute, stem: str) -> list[str]:
        """After that, the files with a link's IR as its own passes left it."""
        return []

    def reports(self, stem: str, bitcode: str | None) -> Evidence:
        """On the output `stem`, which is the baseline or else comes from the tuned `bitcode`."""
        from grace.core.linkage import Evidence

        return Evidence.read(stem)

    def printing(self, bitcode: str) -> Command:
        """What prints a module as text, with no debug information."""
        return [self.toolchain.tool("opt"), "-S", "-strip-debug", "-disable-verify", bitcode]

    @abc.abstractmethod
    def extract(self, stem: str) -> tuple[list[Command], str]:
        """The commands that write the module, in files named after `stem`, and its path."""

    def extracted_as(self, stem: str) -> Route:
        """This route, for the commands that come after those of `extract`."""
        return self

    def _needs_library(self, recipe: Recipe) -> bool:
        return recipe.needs_library or not self.toolchain.find("opt")

    def optimise(
        self, recipe: Recipe, needs_lowering: bool, module: str, output: str, mandate: Mandate
    ) -> list[Command]:
        """The commands from the IR file `module` to the IR file `output`.

        They may read the file that `decisions` gives.
        """
        opening, module = self.annotating(module, f"{output}.0.bc", mandate)
        if self._needs_library(recipe):
            return opening + self._applying(module, output)
        runs = mandate.applied_to(recipe.opt_runs(self.toolchain.major, needs_lowering))
        files = [module, *(f"{output}.{n}.bc" for n in range(1, len(runs))), output]
        # The order of uses sways code generation, and the search measured it as bitcode resets it.
        is_text = arguments.suffix(output) == ".ll"
        runs[-1].append("-S" if is_text else "-preserve-bc-uselistorder=false")
        opt = self.toolchain.tool("opt")
        return opening + [[opt, *run, files[n], "-o", files[n + 1]] for n, run in enumerate(runs)]

    def decisions(
        self, recipe: Recipe, needs_lowering: bool, output: str, mandate: Mandate
    ) -> dict[str, bytes]:
        """The file, if any, that the commands of `optimise` read: its path and its content."""
        if not self._needs_library(recipe):
            return {}
        import msgspec

        from grace.core.application import Application

        application = Application(recipe, self.toolchain.major, needs_lowering, mandate)
        return {f"{output}.json": msgspec.json.encode(application)}

    def _applying(self, module: str, output: str) -> list[Command]:
        from grace.core.commands import python_command
        from grace.core.errors import CommandFailed

        if not self.toolchain.runs_passes_in_process:
            raise CommandFailed("this recipe needs a toolchain with a shared libLLVM")
        apply = [*python_command(APPLY), str(self.toolchain.library)]
        apply += [f"{output}.json", module]
        if arguments.suffix(output) != ".ll":
            return [[*apply, output]]
        to_text = [self.toolchain.tool("opt"), "-S", f"{output}.1.bc", "-o", output]
        return [[*apply, f"{output}.1.bc"], to_text]

    def compiling(self, recipe: Recipe, bitcode: str) -> Command | None:
        """For a link that cannot generate code with no passes: what writes `object_of` bitcode."""
        return None

    @staticmethod
    def object_of(bitcode: str) -> str:
        return f"{bitcode}.o"

    @abc.abstractmethod
    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> Command:
        """From tuned bitcode, or its object, to the step's kind of output, with no passes."""

    @abc.abstractmethod
    def reporting_frames(self, command: Command) -> Command:
        """The `command` that generates code, made to print the size of each stack frame."""

    @property
    @abc.abstractmethod
    def writes_side_files(self) -> bool:
        """Whether generating code writes files that must describe the output, in its place."""

    @abc.abstractmethod
    def generate_in_place(
        self, execute: Execute, recipe: Recipe, bitcode: str, output: str
    ) -> None:
        """Generate code straight into `output`, with the side files."""

    def generating_for_the_build(self, recipe: Recipe, bitcode: str) -> Command | None:
        """What takes the place of the user's command, where that may fail and this one not."""
        return None

    def finish_for_the_build(self, execute: Execute, bitcode: str, printed: Printed) -> Printed:
        """After that command has `printed` this: mend its side files, and give all diagnostics."""
        return printed

    def plan(
        self, recipe: Recipe | None, needs_lowering: bool, output: str, form: str, mandate: Mandate
    ) -> list[Command]:
        """Every command from the step's input to `output`, to be run from any folder."""
        commands = self._commands(recipe, needs_lowering, output, form, mandate)
        given, swaying = (self.step.environment or {}).items(), self._swaying_variables()
        variables = [f"{n}={v}" for n, v in given if n in swaying and os.environ.get(n) != v]
        setting = ["env", *variables] if variables else []
        return [[*setting, *self._from_anywhere(command)] for command in commands]

    def _swaying_variables(self) -> tuple[str, ...]:
        return _SWAY_CLANG

    def _commands(
        self, recipe: Recipe | None, needs_lowering: bool, output: str, form: str, mandate: Mandate
    ) -> list[Command]:
        if recipe is None:
            return [self.plain(output, form)]
        commands, module = self.extract(f"{output}.0")
        tuned = output if form in arguments.IR_SUFFIXES else f"{output}.bc"
        for path, content in self.decisions(recipe, needs_lowering, tuned, mandate).items():
            commands += _writing(path, content.decode())
        commands += self.optimise(recipe, needs_lowering, module, tuned, mandate)
        if tuned == output:
            return commands
        route = self.extracted_as(f"{output}.0")
        last = (route.compiling(recipe, tuned), route.generate(recipe, tuned, output, form))
        return [*commands, *filter(None, last)]

    def _from_anywhere(self, command: Command) -> Command:
        directory = self.step.directory
        return ["sh", "-c", 'cd "$0" && exec "$@"', directory, *command] if directory else command

    def name_for(self, output: os.PathLike[str]) -> str:
        """How a tool that runs in the step's folder must name `output`."""
        return os.path.join(os.getcwd() if self.step.directory else "", output)


def _writing(path: str, text: str) -> list[Command]:
    """In pieces, since the system limits the length of an argument."""
    pieces = (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))
    return [
        ["sh", "-c", f'printf %s "$0" {">>" if number else ">"} "$1"', piece, path]
        for number, piece in enumerate(pieces)
    ]
