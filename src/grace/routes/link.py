"""The route of a link-time-optimised link: lld's merged module, `opt`, then lld with no passes.

The tuned module stands in for the link's bitcode inputs. lld still generates the code, with its
own settings, and every other input, script and flag stays as the user gave it.
"""

from __future__ import annotations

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
    from grace.core.linkage import Linkage
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation

_NO_PASSES = "--lto-newpm-passes=no-op-module"
_NO_DEPENDENCY_FILE = "--dependency-file=/dev/null"
_NO_SIDE_FILES = ("-Map=/dev/null", "--why-extract=/dev/null", _NO_DEPENDENCY_FILE)
_MEMBER = r"(.*)\((.*?)(?: at (\d+))?\)"
_SCRIPT = r"(?:^|[\0,=/])(?:-T)?([^\0,=/]+\.(?:lds?|x))(?=$|[\0,])"
_IN_KEY = r"-(O.*|m\w+=.*|mthumb|static.*|shared|(no-)?pie)"
# The user steers LTO already, or the link has outputs that a tuned one would not keep in step.
_OWN_LTO = (
    r"(^|[ ,])(-r|--relocatable|-gsplit-dwarf\S*|-fwhole-program-vtables|--out-implib\S*"
    r"|--save-temps\S*|--lto-(newpm-passes|emit|obj-path|partitions)\S*)([ ,]|$)"
)


class LinkRoute(Route):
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

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        clang, image = call.clang, call.image
        if not clang or not image:
            return None
        if not arguments.lto_mode(clang.flags):
            return reasons.PLAIN_LINK
        if call.is_probe:
            return reasons.CONFIGURE_PROBE
        if reason := _objection(clang.flags, image):
            return reason
        # A link's level need not be that of its code, so it only says which is the likelier.
        likelier = OBJECTIVES.get(arguments.level(clang.flags) or "", "size")
        wanted = (
            o for o in (likelier, *cls.lock_kinds) if call.is_wanted(cls.lock_kinds[o], image)
        )
        if not (objective := next(wanted, None)):
            return reasons.LINK_NOT_LOCKED
        words, side_outputs = clang.without_output, clang.side_outputs
        return Step("link", image, words, None, call.compiler, image, side_outputs, objective)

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
        return [self.compiler, *self.step.flags, *_to_linker(*_NO_SIDE_FILES), "-o", output]

    def _inquire(self, execute: Execute) -> Intent:
        from grace.routes.link_intent import ask_about_link

        command = [self.compiler, *self.step.flags, "-o", self.step.output]
        intent, words = ask_about_link(command, execute, self.step.directory or "")
        self._linker_words = tuple(words)
        return intent

    def report_flags(self, stem: str) -> list[str]:
        files = (f"--lto-obj-path={stem}.code", f"-Map={stem}.map", f"--why-extract={stem}.why")
        return _to_linker(*files, "--cref", "--no-demangle", "--save-temps=precodegen")

    def own_module(self, stem: str) -> str | None:
        return f"{stem}.0.5.precodegen.bc"

    def reports(self, stem: str, *, is_tuned: bool) -> tuple[str, Linkage | None]:
        from grace.toolchain.linkages import reported_linkage

        merged = self._merged_members if is_tuned else frozenset()
        return f"{stem}.code", reported_linkage(_text(f"{stem}.map"), _text(f"{stem}.why"), merged)

    def merged_sources(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        from grace.toolchain.bitcode import archive_member, source_names

        words = (option[0] for option in arguments.options(self.step.flags) if _is_source(option))
        sources = [(word, self.step.locate(word)) for word in words]
        inputs, files = [], []
        for number, name in enumerate(self._resolve(execute, f"{folder}/merged")[0]):
            path = file = self.step.locate(name)
            if member := re.fullmatch(_MEMBER, path):
                path = member[1]
                file = archive_member(path, member[2], member[3], f"{folder}/{number}.bc")
            if os.path.isfile(file):  # the object of a source in the command is gone
                inputs.append(path)
                files.append(file)
        return sources + list(zip(source_names(files, self.toolchain), inputs, strict=True))

    def extract(self, stem: str) -> tuple[list[Command], str]:
        merge = self.plain(f"{stem}.bc") + _to_linker("--plugin-opt=emit-llvm", _NO_PASSES)
        commands = [merge, [self.toolchain.tool("opt"), "-S", f"{stem}.bc", "-o", f"{stem}.ll"]]
        if self._appendix:
            commands.append(["sh", "-c", 'printf %s "$0" >> "$1"', self._appendix, f"{stem}.ll"])
        return commands, f"{stem}.ll"

    def read_module(self, execute: Execute, folder: str) -> str:
        from grace.toolchain.model import FIRST_LINKING_MAJOR

        if self.toolchain.major < FIRST_LINKING_MAJOR:
            raise CommandFailed(f"tuning a link needs LLVM {FIRST_LINKING_MAJOR} or newer")
        try:
            return self._merge(execute, f"{folder}/merged")
        except CommandFailed as error:
            raise CommandFailed(f"cannot tune this link: {error}") from None

    def _resolve(self, execute: Execute, stem: str) -> tuple[list[str], list[str]]:
        """Merge the bitcode. Returns the inputs that are bitcode, and all that were loaded."""
        (merge, *_), _ = self.extract(stem)
        reports = ("--save-temps=resolution", "--save-temps=combinedindex", "--no-demangle")
        traced = execute(merge + _to_linker(*reports, "--trace", f"--why-extract={stem}.why"))
        self._merge_warnings = traced.stderr
        resolved = _text(f"{stem}.bc.resolution.txt").splitlines()
        bitcode = [line for line in resolved if not line.startswith("-r=")]
        return bitcode, os.fsdecode(traced.stdout).splitlines()

    def _merge(self, execute: Execute, stem: str) -> str:
        from grace.toolchain.linkages import extractions

        self.intent(execute)
        (_, to_text, *_), module = self.extract(stem)
        resolved, loaded = self._resolve(execute, stem)
        if os.path.exists(f"{stem}.bc.index.bc"):
            raise CommandFailed("some of its inputs are compiled with -flto=thin")
        bitcode = set(map(_file_name, resolved))
        if not bitcode:
            raise CommandFailed("none of its inputs is compiled with -flto")
        execute(to_text)
        rows = extractions(_text(f"{stem}.why"))
        self._merged_members = frozenset(member for _, member, _ in rows if member in bitcode)
        pulled = [s for by, member, s in rows if by in bitcode and member not in bitcode]
        # A reference that LTO has dropped as dead still pulled its archive member in, and the
        # member may hold a constructor or override a weak symbol.
        self._appendix = "".join(f'module asm ".globl \\22{symbol}\\22"\n' for symbol in pulled)
        self._replaced = self._stood_in_for(bitcode, loaded)
        with open(module, "r+b") as file:
            file.readline()  # a comment that names the scratch file
            text = file.read()
            file.seek(0)
            file.write(text + os.fsencode(self._appendix))
            file.truncate()
        return module

    def _stood_in_for(self, bitcode: set[str], loaded: list[str]) -> tuple[str, ...]:
        files = {name for name in bitcode if os.path.isfile(self.step.locate(name))}
        if not any("-whole-archive" in word for word in self._linker_words):
            return tuple(sorted(files))  # nothing is left for the archives' bitcode to define
        members = {name: found[1] for name in loaded if (found := re.fullmatch(_MEMBER, name))}
        archives = {members[name] for name in bitcode & members.keys()}
        if mixed := archives & {members[name] for name in members.keys() - bitcode}:
            raise CommandFailed(f"--whole-archive with {min(mixed)}, which is only partly bitcode")
        return tuple(sorted(files | archives))

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> Command:
        return self._link(recipe, bitcode, output, *_NO_SIDE_FILES)

    def reporting_frames(self, command: Command) -> Command:
        return [*command, *_to_linker("-mllvm", "-pass-remarks-analysis=prologepilog")]

    @property
    def writes_side_files(self) -> bool:
        return any(re.match("--?(Map|why-extract)", word) for word in self._linker_words)

    def generate_in_place(
        self, execute: Execute, recipe: Recipe, bitcode: str, output: str
    ) -> None:
        execute(self._link(recipe, bitcode, output, _NO_DEPENDENCY_FILE))

    def generating_for_the_build(self, recipe: Recipe, bitcode: str) -> Command:
        return self._link(recipe, bitcode, self.step.output)

    def finish_for_the_build(self, execute: Execute, bitcode: str, printed: Printed) -> Printed:
        from pathlib import Path

        from grace.core.files import write_atomically
        from grace.routes import depfile

        step = self.step
        if (name := self.dependency_file()) and os.path.isfile(name):
            depfile.replace_prerequisites(Path(name), (bitcode, os.devnull), self._replaced)
        # Only a link that reads the real inputs can warn of them.
        said = {*printed.stderr.splitlines()}
        more = [line for line in self._merge_warnings.splitlines(True) if line.rstrip() not in said]
        if step.side_outputs and any(map(_is_source, arguments.options(step.flags))):
            # Its compiles name their dependency files after the image.
            image = Path(step.output).read_bytes()
            execute(self.plain(step.output))
            write_atomically(Path(step.output), image)
        return printed._replace(stderr=b"".join([*more, printed.stderr]))

    def _link(self, recipe: Recipe, bitcode: str, output: str, *linker_flags: str) -> Command:
        from grace.routes.room import remapping

        flags = [remapping(name, os.devnull) for name in self._replaced]
        flags += [word for option in recipe.codegen_options for word in ("-mllvm", option)]
        words = [w for o in arguments.options(self.step.flags) if not _is_source(o) for w in o]
        # It goes first, so that no archive is asked for what it defines.
        first = [self.compiler, *_to_linker(bitcode), *words, "-Qunused-arguments"]
        return [*first, *_to_linker(_NO_PASSES, *flags, *linker_flags), "-o", output]


def _objection(flags: tuple[str, ...], image: str) -> Reason | None:
    from grace.routes.obstacles import obstacle

    if arguments.lto_mode(flags) == "thin":
        return reasons.THIN_LTO_LINK
    text = " ".join(flags)
    chosen = re.findall(r"(?:-fuse-ld|--ld-path)=(\S+)", text)
    # lld is the default for bare metal, whose targets have no system in their name.
    if "lld" not in chosen[-1] if chosen else not re.search(r"target[= ]\S*-(none|elf)\b", text):
        return reasons.LINK_WITHOUT_LLD
    if found := obstacle((*flags, "-fno-lto")):
        return found[0]
    return reasons.UNUSUAL_LINK if re.search(_OWN_LTO, text) or is_special_file(image) else None


def _to_linker(*flags: str) -> list[str]:
    return [word for flag in flags for word in ("-Xlinker", flag)]


def _text(path: str) -> str:
    if not os.path.exists(path):
        return ""
    with open(path, "rb") as file:
        return os.fsdecode(file.read())


def _file_name(resolved: str) -> str:
    """The resolution file says lib.a(x.o at 8) where lld's other reports say lib.a(x.o)."""
    member = re.fullmatch(_MEMBER, resolved)
    return f"{member[1]}({member[2]})" if member else resolved


def _is_source(option: tuple[str, ...]) -> bool:
    word = option[0]
    return not word.startswith("-") and arguments.suffix(word) in arguments.SOURCE_SUFFIXES
