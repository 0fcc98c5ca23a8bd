"""The route of an LTO link by lld: its merged module, `opt`, then lld with no passes.

lld still generates the code, with its own settings. ThinLTO's modules are merged like the others.
"""

from __future__ import annotations

import os
import re

from grace.core import arguments
from grace.core.errors import CommandFailed
from grace.routes.lto_link import (
    EMBED_MODULES,
    LtoLink,
    embedded_modules,
    is_source,
    link_step,
    report_text,
    resolved_inputs,
    to_linker,
)

TYPE_CHECKING = False

if TYPE_CHECKING:
    from grace.core.commands import Command, Execute, Printed
    from grace.core.linkage import Evidence
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation
    from grace.routes.step import Step

_NO_PASSES = "--lto-newpm-passes=no-op-module"
_NO_DEPENDENCY_FILE = "--dependency-file=/dev/null"
# ThinLTO's cache would spare a link the work that is to be watched, and threads mix its remarks.
_IN_THE_OPEN = ("--thinlto-cache-dir=", "--thinlto-jobs=1")
_KEEP_MODULE = "--save-temps=precodegen"
# ThinLTO would keep each module beside its input, in the user's tree.
_EMBEDDING = ("-mllvm", EMBED_MODULES)
# A merge can bring a malloc and a memset together. ThinLTO's image may lack the calloc that LLVM
# would make of them, and then every recipe would be turned down.
_NO_CALLOC = 's/^attributes #[0-9]* = {/& "no-builtin-calloc"/'
_MEMBER = r"(.*)\((.*?)(?: at (\d+))?\)"
_UNTHIN = "grace.worker.unthin"


class LinkRoute(LtoLink):
    _linker = "ld.lld"
    # What `_resolve` learns: the files that hold bitcode, and whether any of that is for ThinLTO.
    _holders: tuple[str, ...] | None = None
    _is_thin = False

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        return link_step(call)

    def _inquire(self, execute: Execute) -> Intent:
        from grace.routes.link_intent import ask_lld

        command = [self.compiler, *self.step.flags, "-o", self.step.output]
        intent, (self._linker, *words) = ask_lld(command, execute, self.step.directory or "")
        self._linker_words = tuple(words)
        return intent

    def _no_side_files(self, output: str) -> list[str]:
        return to_linker("-Map=/dev/null", "--why-extract=/dev/null", _NO_DEPENDENCY_FILE)

    def _no_dependency_file(self) -> list[str]:
        return to_linker(_NO_DEPENDENCY_FILE)

    def report_flags(self, stem: str) -> list[str]:
        files = (f"--lto-obj-path={stem}.code", f"-Map={stem}.map", f"--why-extract={stem}.why")
        return to_linker(*files, "--cref", "--no-demangle")

    def reporting_frames(self, command: Command) -> Command:
        return [*command, *to_linker("-mllvm", "-pass-remarks-analysis=prologepilog")]

    def report_on_plain(self, execute: Execute, module: str, stem: str) -> Printed:
        self.intent(execute)
        if self._holders is None:
            self._resolve(execute, f"{stem}.bc")
        more = (*_IN_THE_OPEN, *_EMBEDDING) if self._is_thin else (_KEEP_MODULE,)
        command = [*self.plain(stem), *self.report_flags(stem), *to_linker(*more)]
        printed = execute(self.reporting_frames(command))
        if parts := _numbered(f"{stem}.code"):
            execute([self._linker, "-r", *parts, "-o", f"{stem}.joined"])
        return printed

    def reports(self, stem: str, bitcode: str | None) -> Evidence:
        from grace.core.linkage import Evidence
        from grace.toolchain.linkages import reported_linkage

        merged = self._merged_members if bitcode else frozenset()
        linkage = reported_linkage(report_text(f"{stem}.map"), report_text(f"{stem}.why"), merged)
        is_split = os.path.exists(f"{stem}.joined")
        return Evidence.read(f"{stem}.joined" if is_split else f"{stem}.code", linkage, is_split)

    def own_modules(self, execute: Execute, stem: str) -> list[str]:
        return embedded_modules(_numbered(f"{stem}.code")) or [f"{stem}.0.5.precodegen.bc"]

    def _bitcode_files(self, execute: Execute, folder: str) -> list[tuple[str, str]]:
        from grace.toolchain.bitcode import member_files

        found = []
        offsets: dict[str, list[int]] = {}
        for name in self._resolve(execute, f"{folder}/merged.bc")[0]:
            path = self.step.locate(name)
            if member := re.fullmatch(_MEMBER, path):
                offsets.setdefault(member[1], []).append(int(member[3] or 0))
            else:
                found.append((path, path))
        for archive, starts in offsets.items():
            found += [(file, archive) for file in member_files(archive, starts, folder)]
        return found

    def _emitting(self, output: str) -> Command:
        return self.plain(output) + to_linker("--plugin-opt=emit-llvm", _NO_PASSES, *_IN_THE_OPEN)

    def _merging(self, output: str) -> list[Command]:
        from grace.core.commands import python_command
        from grace.routes.room import remapping

        if not self._is_thin:
            return [self._emitting(output)]
        if not self.toolchain.library:
            raise CommandFailed("merging ThinLTO's modules needs a toolchain with a shared libLLVM")
        pairs = [(name, f"{output}.{n}") for n, name in enumerate(self._holders or ())]
        copying = [*python_command(_UNTHIN), str(self.toolchain.library)]
        remaps = to_linker(*(remapping(*pair) for pair in pairs))
        return [
            copying + [name for pair in pairs for name in pair],
            [*self._emitting(output), "-flto=full", *remaps],
        ]

    def _printing(self, stem: str) -> list[Command]:
        was_thin = self._is_thin or arguments.lto_mode(self.step.flags) == "thin"
        return super()._printing(stem) + [["sed", "-i", _NO_CALLOC, f"{stem}.ll"]] * was_thin

    def _resolve(self, execute: Execute, output: str) -> tuple[list[str], list[str]]:
        """Returns the inputs that are bitcode, and all that were loaded.

        Unless the link `_is_thin`, this also merges them.
        """
        reports = ("--save-temps=resolution", "--save-temps=combinedindex", "--no-demangle")
        asking = to_linker(*reports, "--trace", f"--why-extract={output}.why")
        traced = execute(self._emitting(output) + asking)
        self._merge_warnings = traced.stderr
        bitcode = resolved_inputs(output)
        self._is_thin = os.path.exists(f"{output}.index.bc")
        holders = (found[1] if (found := re.fullmatch(_MEMBER, n)) else n for n in bitcode)
        stored = (name for name in holders if os.path.isfile(self.step.locate(name)))
        self._holders = tuple(dict.fromkeys(stored))
        return bitcode, os.fsdecode(traced.stdout).splitlines()

    def _merge(self, execute: Execute, output: str) -> list[str]:
        from grace.toolchain.linkages import extractions

        resolved, loaded = self._resolve(execute, output)
        bitcode = set(map(_file_name, resolved))
        if not bitcode:
            raise CommandFailed("none of its inputs is compiled with -flto")
        for command in self._merging(output) if self._is_thin else ():
            execute(command)
        rows = extractions(report_text(f"{output}.why"))
        members = {name: found[1] for name in loaded if (found := re.fullmatch(_MEMBER, name))}
        self._learn_inputs(bitcode, members)
        self._merged_members = frozenset(member for _, member, _ in rows if member in bitcode)
        return [symbol for by, member, symbol in rows if by in bitcode and member not in bitcode]

    def _link(self, recipe: Recipe, bitcode: str, output: str, more: list[str]) -> Command:
        from grace.routes.room import remapping

        flags = [remapping(name, os.devnull) for name in self._replaced]
        flags += arguments.for_llvm(recipe.codegen_options)
        words = [w for o in arguments.options(self.step.flags) if not is_source(o) for w in o]
        # It goes first, so that no archive is asked for what it defines.
        first = [self.compiler, *to_linker(bitcode), *words, "-Qunused-arguments"]
        return [*first, *to_linker(_NO_PASSES, *flags), *more, "-o", output]


def _numbered(path: str) -> list[str]:
    """ThinLTO's objects, after that of any full LTO. There are none unless it has run."""
    folder, stem = os.path.split(path)
    suffixes = (name.removeprefix(stem) for name in os.listdir(folder) if name.startswith(stem))
    numbers = sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())
    parts = [path, *(f"{path}{number}" for number in numbers)] if numbers else []
    return [part for part in parts if os.path.exists(part) and os.path.getsize(part)]


def _file_name(resolved: str) -> str:
    """The resolution file says lib.a(x.o at 8) where lld's other reports say lib.a(x.o)."""
    member = re.fullmatch(_MEMBER, resolved)
    return f"{member[1]}({member[2]})" if member else resolved
