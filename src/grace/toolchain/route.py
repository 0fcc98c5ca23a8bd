"""The stock commands that carry a recipe out. What ships is what these write, and nothing else."""

import os
from dataclasses import dataclass
from pathlib import Path

from grace.core import arguments, pipeline
from grace.core.commands import CommandFailed, run_tool
from grace.core.errors import InputError
from grace.core.files import ir_bytes, write_atomically
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import Source
from grace.toolchain.clang import Unit
from grace.toolchain.model import Toolchain

_FIRST_NAMING_MAJOR = 18  # before it, a remark on a frame does not name the function


@dataclass(frozen=True)
class Route:
    """`compiler` stands in for the toolchain's clang, where the user has named their own."""

    toolchain: Toolchain
    unit: Unit
    compiler: str | None = None

    @property
    def clang(self) -> str:
        return self.compiler or self.toolchain.tool("clang")

    @property
    def writes_side_files(self) -> bool:
        return self.unit.writes_side_files

    def plain(self, output: str, form: str = ".o") -> list[str]:
        return self.unit.plain(self.clang, output, form)

    def reporting_frames(self, command: list[str]) -> list[str]:
        """`command`, made to print the size of each stack frame."""
        if self.toolchain.major < _FIRST_NAMING_MAJOR:
            return [*command, "-Xclang", "-stack-usage-file", "-Xclang", "-"]
        return [
            *command,
            "-Rpass-analysis=prologepilog",
            "-fmessage-length=0",
            "-fno-color-diagnostics",
        ]

    def read_ir(self, name: str) -> Source:
        """The unit's IR before any pass has run. Messages call the unit `name`."""
        try:
            data = ir_bytes(self.unit.path.read_bytes())
            if not data.strip():
                raise InputError(f"{name}: the file is empty")
            if self.unit.is_ir:
                return Source(name, data)
            with scratch_folder() as scratch:
                bitcode = scratch / "front.bc"
                run_tool(self.unit.front_end(self.clang, str(bitcode)), self.unit.directory)
                return Source(name, bitcode.read_bytes())
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from None
        except CommandFailed as error:
            raise InputError.about(name, error) from None

    def optimise(
        self, recipe: Recipe, needs_lowering: bool, source: str, output: str, stem: str
    ) -> list[list[str]]:
        """From the IR file `source` to the IR file `output`, through files named after `stem`."""
        runs = recipe.opt_runs(self.toolchain.major, needs_lowering)
        files = [source, *(f"{stem}.{n}.bc" for n in range(1, len(runs))), output]
        # The order of uses sways code generation, and the search measured it as bitcode resets it.
        is_text = arguments.suffix(output) == ".ll"
        runs[-1].append("-S" if is_text else "-preserve-bc-uselistorder=false")
        opt = self.toolchain.tool("opt")
        return [[opt, *flags, files[n], "-o", files[n + 1]] for n, flags in enumerate(runs)]

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> list[str]:
        options = pipeline.options_of(recipe.genes, "codegen")
        return self.unit.back_end(self.clang, bitcode, output, form, options)

    def generate_in_place(self, recipe: Recipe, bitcode: str, output: str) -> None:
        """For .dwo and .su files, which take their names from the object's."""
        run_tool(self.generate(recipe, bitcode, output), self.unit.directory)
        if "-fstack-usage" in self.unit.flags:
            # Without debug information, each line starts with the name of the back end's input.
            usage = Path(output).with_suffix(".su")
            if usage.is_file():
                text = usage.read_bytes().replace(
                    os.fsencode(bitcode), os.fsencode(self.unit.source)
                )
                write_atomically(usage, text)

    def replay(
        self, recipe: Recipe | None, needs_lowering: bool, output: str, form: str
    ) -> list[list[str]]:
        """Every command from the input to `output`. With no recipe, clang's own."""
        unit = self.unit
        if unit.directory:
            unit = unit.with_flags(f"-working-directory={unit.directory}")
        if recipe is None:
            return [unit.plain(self.clang, output, form)]
        source = unit.argument if unit.is_ir else f"{output}.0.bc"
        commands = [] if unit.is_ir else [unit.front_end(self.clang, source)]
        if form in arguments.IR_SUFFIXES:
            return commands + self.optimise(recipe, needs_lowering, source, output, output)
        tuned = f"{output}.bc"
        commands += self.optimise(recipe, needs_lowering, source, tuned, output)
        back_end = Route(self.toolchain, unit, self.compiler).generate(recipe, tuned, output, form)
        return [*commands, back_end]
