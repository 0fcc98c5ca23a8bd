"""The route of a link-time-optimised link: lld's merged module, `opt`, then lld with no passes.

The tuned module stands in for the link's bitcode inputs. lld still generates the code, with its
own settings, and every other input, script and flag stays as the user gave it.
"""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from grace.core import arguments, pipeline
from grace.core.commands import CommandFailed, run_tool
from grace.core.errors import InputError
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import Source
from grace.toolchain.model import FIRST_LINKING_MAJOR
from grace.toolchain.route import Route

_NO_PASSES = f"--lto-newpm-passes={pipeline.NOTHING}"
_NO_DEPENDENCY_FILE = "--dependency-file=/dev/null"
_NO_SIDE_FILES = ("-Map=/dev/null", _NO_DEPENDENCY_FILE)
_MEMBER = re.compile(r"(.*)\((.*?)(?: at \d+)?\)")


def _to_linker(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-Xlinker", flag)]


@dataclass(frozen=True)
class _Merged:
    """`replaced` are the files that the module stands in for. `appendix` is IR added to it."""

    text: str
    replaced: tuple[str, ...]
    appendix: str


@dataclass(frozen=True)
class LinkRoute(Route):
    """The unit's source is the image's name, and its flags are all other words of the link."""

    @property
    def writes_side_files(self) -> bool:
        return any("-Map" in flag for flag in self.unit.flags)

    def plain(self, output: str, form: str = ".o") -> list[str]:
        return [self.clang, *self.unit.flags, *_to_linker(*_NO_SIDE_FILES), "-o", output]

    def reporting_frames(self, command: list[str]) -> list[str]:
        return [*command, *_to_linker("-mllvm", "-pass-remarks-analysis=prologepilog")]

    def _merge_commands(self, stem: str) -> list[list[str]]:
        merge = self.plain(f"{stem}.bc") + _to_linker("--plugin-opt=emit-llvm", _NO_PASSES)
        text = [self.toolchain.tool("opt"), "-S", f"{stem}.bc", "-o", f"{stem}.ll"]
        return [merge, text]

    @functools.cached_property
    def _merged(self) -> _Merged:
        with scratch_folder() as scratch:
            stem = f"{scratch}/merged"
            merge, to_text = self._merge_commands(stem)
            reports = ("--save-temps=resolution", "--save-temps=combinedindex", "--no-demangle")
            merge += _to_linker(*reports, "--trace", f"--why-extract={stem}.why")
            loaded = run_tool(merge, self.unit.directory).splitlines()
            if Path(f"{stem}.bc.index.bc").exists():
                raise CommandFailed("some of its inputs are compiled with -flto=thin")
            resolution = Path(f"{stem}.bc.resolution.txt")
            lines = (
                resolution.read_text("utf-8", "replace").splitlines() if resolution.exists() else []
            )
            bitcode = {_file_name(line) for line in lines if not line.startswith("-r=")}
            if not bitcode:
                raise CommandFailed("none of its inputs is compiled with -flto")
            run_tool(to_text)
            rows = (
                line.split("\t")
                for line in Path(f"{stem}.why").read_text("utf-8", "replace").splitlines()[1:]
            )
            pulled = [s for by, member, s in rows if by in bitcode and member not in bitcode]
            # A reference that LTO has dropped as dead still pulled its archive member in, and the
            # member may hold a constructor or override a weak symbol.
            appendix = "".join(f'module asm ".globl \\22{symbol}\\22"\n' for symbol in pulled)
            # The first line is a comment that names the scratch file.
            text = Path(f"{stem}.ll").read_text("utf-8", "replace").partition("\n")[2]
            return _Merged(text + appendix, self._replaced(bitcode, loaded), appendix)

    def _replaced(self, bitcode: set[str], loaded: list[str]) -> tuple[str, ...]:
        folder = self.unit.directory or Path()
        files = {name for name in bitcode if (folder / name).is_file()}
        if not any("-whole-archive" in flag for flag in self.unit.flags):
            return tuple(sorted(files))  # nothing is left for the archives' bitcode to define
        members = {name: found[1] for name in loaded if (found := _MEMBER.fullmatch(name))}
        archives = {members[name] for name in bitcode & members.keys()}
        if mixed := archives & {members[name] for name in members.keys() - bitcode}:
            raise CommandFailed(f"--whole-archive with {min(mixed)}, which is only partly bitcode")
        return tuple(sorted(files | archives))

    def read_ir(self, name: str) -> Source:
        if self.toolchain.major < FIRST_LINKING_MAJOR:
            raise InputError(f"{name}: tuning a link needs LLVM {FIRST_LINKING_MAJOR} or newer")
        try:
            return Source(name, self._merged.text.encode())
        except CommandFailed as error:
            raise InputError(f"{name}: cannot tune this link: {error}") from None

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> list[str]:
        return self._link(recipe, bitcode, output, *_NO_SIDE_FILES)

    def generate_in_place(self, recipe: Recipe, bitcode: str, output: str) -> None:
        # The user's own link has written the dependency file, which must name the real inputs.
        run_tool(self._link(recipe, bitcode, output, _NO_DEPENDENCY_FILE), self.unit.directory)

    def _link(self, recipe: Recipe, bitcode: str, output: str, *linker_flags: str) -> list[str]:
        # A pattern is a glob, and ends at "=".
        patterns = (re.sub(r"[][*?\\{}=]", "?", name) for name in self._merged.replaced)
        flags = [f"--remap-inputs={pattern}=/dev/null" for pattern in patterns]
        flags += [w for o in pipeline.options_of(recipe.genes, "codegen") for w in ("-mllvm", o)]
        words = [w for o in arguments.options(self.unit.flags) if not _is_source(o) for w in o]
        # It goes first, so that no archive is asked for what it defines.
        first = [self.clang, *_to_linker(bitcode), *words, "-Qunused-arguments"]
        return [*first, *_to_linker(_NO_PASSES, *flags, *linker_flags), "-o", output]

    def replay(
        self, recipe: Recipe | None, needs_lowering: bool, output: str, form: str
    ) -> list[list[str]]:
        if recipe is None:
            commands = [[self.clang, *self.unit.flags, "-o", output]]
        else:
            stem, tuned = f"{output}.0", f"{output}.bc"
            commands = self._merge_commands(stem)
            if appendix := self._merged.appendix:
                commands.append(["sh", "-c", 'printf %s "$0" >> "$1"', appendix, f"{stem}.ll"])
            commands += self.optimise(recipe, needs_lowering, f"{stem}.ll", tuned, output)
            commands.append(self._link(recipe, tuned, output))
        # -working-directory does not reach the linker.
        enter = ["sh", "-c", 'cd "$0" && exec "$@"', str(self.unit.directory)]
        return [[*enter, *command] if self.unit.directory else command for command in commands]


def _file_name(resolved: str) -> str:
    """The resolution file says lib.a(x.o at 8) where lld's other reports say lib.a(x.o)."""
    member = _MEMBER.fullmatch(resolved)
    return f"{member[1]}({member[2]})" if member else resolved


def _is_source(option: tuple[str, ...]) -> bool:
    word = option[0]
    return not word.startswith("-") and arguments.suffix(word) in arguments.SOURCE_SUFFIXES


def route_type(kind: str) -> type[Route]:
    """The route for a command of this kind in a lock file."""
    return LinkRoute if kind == "link" else Route
