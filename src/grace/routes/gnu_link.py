"""The route of an LTO link by GNU ld: the merged module of LLVM's plug-in, `opt`, `llc`, then ld.

The plug-in cannot generate code without running its passes. So `llc` does that with the plug-in's
settings, and its object stands where the plug-in's would: at the first input that is bitcode.
"""

from __future__ import annotations

import itertools
import os
import re

from grace.core import arguments, reasons
from grace.core.errors import CommandFailed
from grace.routes.invocation import is_clang
from grace.routes.lto_link import (
    EMBED_MODULES,
    LtoLink,
    embedded_modules,
    is_source,
    report_text,
    resolved_inputs,
    to_linker,
)

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterator

    from grace.core.commands import Command, Execute, Printed
    from grace.core.linkage import Evidence
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent

_MEMBER = r"(.*)\((.*)\)"
# How the plug-in names a member: the archive, the offset of its data, and its source.
_RESOLVED_MEMBER = r"(.*)\.llvm\.(\d+)\..*"
_HEADER_BYTES = 60
# A harmless option, which shows where the driver puts those that are added to its command.
_MARK = "--no-demangle"


class GnuLinkRoute(LtoLink):
    when_unproven = reasons.NOT_REGENERATED
    _llc_flags: tuple[str, ...] = ()
    # The file, or the archive, in which the link first meets bitcode.
    _first = ""

    def _inquire(self, execute: Execute) -> Intent:
        from grace.routes.link_intent import ask_gnu_ld

        command = [self.compiler, *self.step.flags, *to_linker(_MARK), "-o", self.step.output]
        intent, words, llc_flags = ask_gnu_ld(command, execute, self.step.directory or "")
        self._linker_words, self._llc_flags = tuple(words), tuple(llc_flags)
        return intent

    def _to_plugin(self, *options: str) -> list[str]:
        """They must follow its name, which clang gives last on bare metal.

        ld warns of a plug-in that is named twice, and loads it once.
        """
        last = itertools.takewhile(lambda word: word != _MARK, reversed(self._linker_words))
        late = [word for word in last if arguments.llvm_plugin([word])]
        naming = [*late, "--no-fatal-warnings"] if late else []
        return to_linker(*naming, *(f"-plugin-opt={option}" for option in options))

    def _no_side_files(self, output: str) -> list[str]:
        """ld takes only a regular file for a map."""
        elsewhere = to_linker(f"-Map={output}.map") if self.writes_side_files else []
        return elsewhere + self._no_dependency_file()

    def _no_dependency_file(self) -> list[str]:
        return to_linker("--dependency-file=/dev/null") if self.dependency_file() else []

    def report_flags(self, stem: str) -> list[str]:
        return to_linker(f"-Map={stem}.map", "--cref", "--no-demangle")

    def compiling(self, recipe: Recipe, bitcode: str) -> Command:
        flags = (*self._llc_flags, *recipe.codegen_options, "-filetype=obj")
        return [self.toolchain.tool("llc"), *flags, bitcode, "-o", self.object_of(bitcode)]

    def reporting_frames(self, command: Command) -> Command:
        return [*command, "-pass-remarks-analysis=prologepilog"]

    def report_on_plain(self, execute: Execute, module: str, stem: str) -> Printed:
        from grace.core.recipe import Recipe

        self.intent(execute)
        # An embedded module keeps the order of uses, which sways the code. A saved one does not.
        keeping = self._to_plugin(EMBED_MODULES, f"obj-path={stem}.code")
        keeping += to_linker("--orphan-handling=place")
        execute([*self.plain(stem), *self.report_flags(stem), *keeping])
        [own] = self.own_modules(execute, stem)
        return execute(self.reporting_frames(self.compiling(Recipe(()), own)))

    def own_modules(self, execute: Execute, stem: str) -> list[str]:
        if not (modules := embedded_modules([f"{stem}.code"])):
            raise CommandFailed("the plug-in kept no module in its object")
        return modules

    def reports(self, stem: str, bitcode: str | None) -> Evidence:
        from grace.core.linkage import Evidence
        from grace.toolchain.gnu_map import gnu_linkage

        code = self.object_of(bitcode) if bitcode else f"{stem}.code"
        merged = self._merged_members if bitcode else frozenset()
        return Evidence.read(code, gnu_linkage(report_text(f"{stem}.map"), stem, code, merged))

    def _merging(self, output: str) -> list[Command]:
        """At -O0 the plug-in spends least on the image that is thrown away."""
        keeping = self._to_plugin("save-temps", "O0") + to_linker("--noinhibit-exec")
        return [
            [*self.plain(f"{output}.image"), *self.report_flags(f"{output}.image"), *keeping],
            ["mv", f"{output}.image.0.2.internalize.bc", output],
        ]

    def _resolve(self, execute: Execute, output: str) -> list[str]:
        """Merge the bitcode, and name the inputs that had it."""
        self.intent(execute)
        linking, moving = self._merging(output)
        execute(linking)
        if not (resolved := resolved_inputs(f"{output}.image")):
            raise CommandFailed("none of its inputs is compiled with -flto")
        if os.path.exists(f"{output}.image.index.bc"):
            raise CommandFailed("some of its inputs are compiled with -flto=thin; link with lld")
        execute(moving)
        return resolved

    def _bitcode_files(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        from grace.toolchain.bitcode import member_files

        files, offsets = self._grouped(self._resolve(execute, f"{folder}/merged.bc"))
        found = [(path, path) for path in map(self.step.locate, files)]
        for archive, starts in offsets.items():
            path = self.step.locate(archive)
            found += [(file, path) for file in member_files(path, starts, folder)]
        return found

    def _grouped(self, resolved: list[str]) -> tuple[list[str], dict[str, list[int]]]:
        """The files, and for each archive where its members' headers lie."""
        files = []
        offsets: dict[str, list[int]] = {}
        for name in resolved:
            member = re.fullmatch(_RESOLVED_MEMBER, name)
            if member and not os.path.exists(self.step.locate(name)):
                offsets.setdefault(member[1], []).append(int(member[2]) - _HEADER_BYTES)
            else:
                files.append(name)
        return files, offsets

    def _merge(self, execute: Execute, output: str) -> list[str]:
        from pathlib import Path

        from grace.toolchain.archives import members
        from grace.toolchain.gnu_map import FROM_BITCODE, extractions

        resolved = self._resolve(execute, output)
        files, offsets = self._grouped(resolved)
        rows = extractions(report_text(f"{output}.image.map"))
        loaded = {member for _, member, _ in rows}
        claimed = (
            f"{archive}({member.name})"
            for archive, starts in offsets.items()
            for member in members(Path(self.step.locate(archive)))
            if member.offset in starts
        )
        self._merged_members = frozenset(loaded & {*files, *claimed})  # a thin archive's are files
        archives = {name: found[1] for name in loaded if (found := re.fullmatch(_MEMBER, name))}
        self._learn_inputs({*files} - loaded | self._merged_members & archives.keys(), archives)
        self._first = resolved[0] if resolved[0] in files else next(iter(offsets))
        words = [word for option in self._options() for word in option]
        for name in self._replaced:
            if not any(_names(word, name) for word in words):
                raise CommandFailed(f"only a script or the linker's response file names {name}")
        native = (row for row in rows if row[1] not in self._merged_members)
        return [symbol for by, _, symbol in native if by.endswith(FROM_BITCODE)]

    def _options(self) -> Iterator[tuple[str, ...]]:
        """Those of the command, with each of the linker's own words apart."""
        for option in arguments.options(self.step.flags):
            if option[0].startswith("-Wl,"):
                yield from (("-Xlinker", word) for word in option[0].split(",")[1:])
            else:
                yield ("".join(option),) if option[0] == "-l" else option

    def _link(self, recipe: Recipe, bitcode: str, output: str, more: list[str]) -> Command:
        before: list[str] = []
        after: list[str] = []
        words = before
        for option in _without_plugins(self._options()):
            word = option[-1] if option[0] == "-Xlinker" else option[0]
            if is_source(option) or _names(word, self._first):
                words = after
            if not is_source(option) and not any(_names(word, name) for name in self._replaced):
                words += option
        if words is before:  # a script or a thin archive brought it
            before, after = after, before
        quiet = ["-Qunused-arguments"] * is_clang(self.compiler)
        code = to_linker(self.object_of(bitcode))
        return [self.compiler, *before, *code, *after, "-fno-lto", *quiet, *more, "-o", output]


def _without_plugins(options: Iterator[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """ld offers a plug-in the first member of every archive, whose constructors would run twice."""
    for option in options:
        if option[0] != "-Xlinker" or not re.fullmatch("--?plugin(-opt)?(=.*)?", option[-1]):
            yield option
        elif "=" not in option[-1]:
            next(options, None)


def _names(word: str, path: str) -> bool:
    """Whether a word of the command stands for the file that the linker found as `path`."""
    if word.startswith("-l"):
        return os.path.basename(path) == (word[3:] if word[2:3] == ":" else f"lib{word[2:]}.a")
    return word == path
