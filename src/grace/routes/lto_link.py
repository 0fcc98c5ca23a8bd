"""What the routes of link-time-optimised links share, whichever linker they go through.

The tuned module stands in for the link's bitcode inputs. Every other input, script and flag stays
as the user gave it.
"""

from __future__ import annotations

import abc
import os
import re

from grace.core import arguments, places, reasons
from grace.core.errors import CommandFailed
from grace.routes.compile import OBJECTIVES
from grace.routes.invocation import is_special_file
from grace.routes.route import Route
from grace.routes.step import Step

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import ClassVar

    from grace.core.commands import Command, Execute, Printed
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.invocation import Invocation

EMBED_MODULES = "-lto-embed-bitcode=optimized"
_SCRIPT = r"(?:^|[\0,=/])(?:-T)?([^\0,=/]+\.(?:lds?|x))(?=$|[\0,])"
_IN_KEY = r"-(O.*|m\w+=.*|mthumb|static.*|shared|(no-)?pie)"
# The user steers LTO already, or the link has outputs that a tuned one would not keep in step.
_OWN_LTO = (
    r"(^|[ ,])(-r|--relocatable|-gsplit-dwarf\S*|--out-implib\S*"
    r"|--save-temps\S*|--lto-(newpm-passes|emit|obj-path|partitions)\S*)([ ,]|$)"
)
# The start of LLVM's own LTO pipeline, up to where it has used and lowered the tests of vtables.
# No other pass lowers them, and a part of the program alone would be devirtualised wrongly.
_LOWERING_VTABLES = (
    "-passes=globaldce<vfe-linkage-unit-visibility>,cgscc(function-attrs),globalsplit,lto<O0>"
)


def link_step(call: Invocation) -> Step | Reason | None:
    """The step of an LTO link that is wanted, under the route of its linker."""
    clang, image = call.clang, call.image
    if not clang or not image:
        return None
    if not arguments.lto_mode(clang.flags) and not arguments.llvm_plugin(clang.flags):
        return reasons.PLAIN_LINK
    if call.is_probe:
        return reasons.CONFIGURE_PROBE
    if reason := _objection(clang.flags, image):
        return reason
    # A link's level need not be that of its code, so it only says which is the likelier.
    likelier, kinds = OBJECTIVES.get(arguments.level(clang.flags) or "", "size"), LtoLink.lock_kinds
    wanted = (o for o in (likelier, *kinds) if call.is_wanted(kinds[o], image))
    if not (objective := next(wanted, None)):
        return reasons.LINK_NOT_LOCKED
    if not (route := _route_of_linker(call.compiler, clang.flags)):
        return reasons.LINK_WITHOUT_LLD
    if route == "gnu_link" and arguments.lto_mode(clang.flags) == "thin":
        return reasons.THIN_LTO_LINK
    words, side_outputs = clang.without_output, clang.side_outputs
    return Step(route, image, words, None, call.compiler, image, side_outputs, objective)


def _objection(flags: tuple[str, ...], image: str) -> Reason | None:
    from grace.routes.obstacles import obstacle

    if found := obstacle((*flags, "-fno-lto")):
        return found[0]
    is_unusual = re.search(_OWN_LTO, " ".join(flags)) or is_special_file(image)
    return reasons.UNUSUAL_LINK if is_unusual else None


def _route_of_linker(driver: str, flags: tuple[str, ...]) -> str | None:
    from grace.core.commands import execute

    chosen = re.findall(r"(?:-fuse-ld|--ld-path)=(\S+)", " ".join(flags))
    if chosen and "lld" in os.path.basename(chosen[-1]):  # its intent will confirm that
        return "link"
    try:
        banner = execute([driver, "-Wl,--version", *flags, "-o", os.devnull]).stdout
    except CommandFailed:
        return None
    return "link" if b"LLD " in banner else "gnu_link" if b"GNU ld " in banner else None


class LtoLink(Route):
    """The step's flags are all the words of the link but its output, inputs included."""

    lock_kinds: ClassVar = {"size": "link", "runtime": "link-runtime"}
    is_whole_program = True
    # What `intent` learns.
    _linker_words: tuple[str, ...] = ()
    # What `read_module` learns: the files that the module stands in for, and IR added to it.
    _replaced: tuple[str, ...] = ()
    _appendix = ""
    _merged_members: frozenset[str] = frozenset()
    _merge_warnings = b""

    def identity(self, lock_folder: str) -> tuple[str, str]:
        """An image may be linked in any build folder, from inputs of any name."""
        shaping = (word for word in self.step.flags if re.fullmatch(_IN_KEY, word))
        return os.path.basename(self.step.output), " ".join(["link", *shaping])

    def folders(self, lock_folder: str) -> str:
        """The image's, and the names of its linker scripts."""
        image = places.portable_name(lock_folder, self.step.locate(self.step.output))
        scripts = re.findall(_SCRIPT, "\0".join(self.step.flags))
        return " ".join([os.path.dirname(image) or ".", *scripts])

    def dependency_file(self) -> str | None:
        words = "\0".join(self._linker_words)
        return next(reversed(re.findall(r"--dependency-file[=\0]([^\0]+)", words)), None)

    def plain(self, output: str, form: str = ".o", module: str | None = None) -> Command:
        return [self.compiler, *self.step.flags, *self._no_side_files(output), "-o", output]

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> Command:
        return self._link(recipe, bitcode, output, self._no_side_files(output))

    def generating_for_the_build(self, recipe: Recipe, bitcode: str) -> Command:
        return self._link(recipe, bitcode, self.step.output, [])

    def generate_in_place(
        self, execute: Execute, recipe: Recipe, bitcode: str, output: str
    ) -> None:
        execute(self._link(recipe, bitcode, output, self._no_dependency_file()))

    @abc.abstractmethod
    def _link(self, recipe: Recipe, bitcode: str, output: str, more: list[str]) -> Command: ...

    @abc.abstractmethod
    def _no_side_files(self, output: str) -> list[str]: ...

    @abc.abstractmethod
    def _no_dependency_file(self) -> list[str]: ...

    @property
    def writes_side_files(self) -> bool:
        return any(re.match("--?(Map|why-extract)", word) for word in self._linker_words)

    def merged_sources(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        from grace.toolchain.bitcode import source_names

        words = (option[0] for option in arguments.options(self.step.flags) if is_source(option))
        sources = [(word, self.step.locate(word)) for word in words]
        # The object of a source in the command is gone.
        found = [pair for pair in self._bitcode_files(execute, folder) if os.path.isfile(pair[0])]
        names = source_names([file for file, _ in found], self.toolchain)
        return sources + [(name, path) for name, (_, path) in zip(names, found, strict=True)]

    @abc.abstractmethod
    def _bitcode_files(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        """A file with each module that the link merges, and the input that brought it."""

    def extract(self, stem: str) -> tuple[list[Command], str]:
        commands = [*self._merging(f"{stem}.bc"), *self._printing(stem)]
        if self._appendix:
            commands.append(["sh", "-c", 'printf %s "$0" >> "$1"', self._appendix, f"{stem}.ll"])
        return commands, f"{stem}.ll"

    @abc.abstractmethod
    def _merging(self, output: str) -> list[Command]: ...

    def _printing(self, stem: str) -> list[Command]:
        lowering = [_LOWERING_VTABLES] * ("-fwhole-program-vtables" in self.step.flags)
        return [[self.toolchain.tool("opt"), *lowering, "-S", f"{stem}.bc", "-o", f"{stem}.ll"]]

    def read_module(self, execute: Execute, folder: str) -> str:
        from grace.toolchain.model import FIRST_LINKING_MAJOR

        if self.toolchain.major < FIRST_LINKING_MAJOR:
            raise CommandFailed(f"tuning a link needs LLVM {FIRST_LINKING_MAJOR} or newer")
        stem = f"{folder}/merged"
        try:
            self.intent(execute)
            pulled = self._merge(execute, f"{stem}.bc")
            for command in self._printing(stem):
                execute(command)
        except CommandFailed as error:
            raise CommandFailed(f"cannot tune this link: {error}") from None
        # A reference that LTO has dropped as dead still pulled its archive member in, and the
        # member may hold a constructor or override a weak symbol.
        self._appendix = "".join(f'module asm ".globl \\22{symbol}\\22"\n' for symbol in pulled)
        with open(module := f"{stem}.ll", "r+b") as file:
            file.readline()  # a comment that names the scratch file
            text = file.read()
            file.seek(0)
            file.write(text + os.fsencode(self._appendix))
            file.truncate()
        return module

    @abc.abstractmethod
    def _merge(self, execute: Execute, output: str) -> list[str]:
        """Write the merged bitcode. Returns the symbols by which it pulls in native members."""

    def _learn_inputs(self, bitcode: set[str], members: dict[str, str]) -> None:
        """From the files and members that are `bitcode`, and each loaded member's archive."""
        archives: set[str] = set()
        # Otherwise nothing is left for the archives' bitcode to define.
        if any("-whole-archive" in word for word in self._linker_words):
            archives = {members[name] for name in bitcode & members.keys()}
            native = {members[name] for name in members.keys() - bitcode}
            if mixed := archives & native:
                raise CommandFailed(
                    f"--whole-archive with {min(mixed)}, which is only partly bitcode"
                )
        stored = (name for name in bitcode if os.path.isfile(self.step.locate(name)))
        self._replaced = tuple(sorted({*stored, *archives}))

    def finish_for_the_build(self, execute: Execute, bitcode: str, printed: Printed) -> Printed:
        from pathlib import Path

        from grace.core.files import write_atomically
        from grace.routes import depfile

        step = self.step
        if (name := self.dependency_file()) and os.path.isfile(name):
            stand_ins = (bitcode, self.object_of(bitcode), os.devnull)
            depfile.replace_prerequisites(Path(name), stand_ins, self._replaced)
        # Only a link that reads the real inputs can warn of them.
        said = {*printed.stderr.splitlines()}
        more = [line for line in self._merge_warnings.splitlines(True) if line.rstrip() not in said]
        if step.side_outputs and any(map(is_source, arguments.options(step.flags))):
            # Its compiles name their dependency files after the image.
            image = Path(step.output).read_bytes()
            execute(self.plain(step.output))
            write_atomically(Path(step.output), image)
        return printed._replace(stderr=b"".join([*more, printed.stderr]))


def to_linker(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-Xlinker", flag)]


def embedded_modules(objects: list[str]) -> list[str]:
    """A file for each module that a link under EMBED_MODULES has put into these."""
    from pathlib import Path

    from grace.toolchain.elf import Elf, is_elf

    modules = []
    for path in objects:
        if not is_elf(data := Path(path).read_bytes()):
            continue
        file = Elf(data)
        for section in (s for s in file.sections if s.name == ".llvmbc"):
            Path(f"{path}.bc").write_bytes(file.contents(section))
            modules.append(f"{path}.bc")
    return modules


def report_text(path: str) -> str:
    if not os.path.exists(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def resolved_inputs(output: str) -> list[str]:
    """The bitcode inputs, as LTO's report on the link of `output` names them."""
    lines = report_text(f"{output}.resolution.txt").splitlines()
    return [line for line in lines if not line.startswith("-r=")]


def is_source(option: tuple[str, ...]) -> bool:
    word = option[0]
    return not word.startswith("-") and arguments.suffix(word) in arguments.SOURCE_SUFFIXES
