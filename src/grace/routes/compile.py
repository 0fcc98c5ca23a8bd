"""The route of a clang compile: its front end, `opt`, then its back end with no passes."""

from __future__ import annotations

import os
import re
import sys

from grace.core import arguments, places, reasons
from grace.routes.invocation import is_special_file
from grace.routes.route import Route
from grace.routes.step import Step

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import ClassVar

    from grace.core.commands import Command, Execute, Printed
    from grace.core.reasons import Reason
    from grace.core.recipe import Recipe
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation

NO_PASSES = ("-Xclang", "-disable-llvm-passes")
_FORMS = {".o": ("-c",), ".s": ("-S",), ".ll": ("-S", "-emit-llvm"), ".bc": ("-c", "-emit-llvm")}
OBJECTIVES = {"Os": "size", "Oz": "size", "O2": "runtime", "O3": "runtime"}
_FIRST_NAMING_MAJOR = 18  # before it, a remark on a frame does not name the function
# These ask about the code that clang itself would generate, so only its own run can answer.
_ASKS_THE_BACK_END = ("-R", "-Wframe-larger-than", "-Wstack-usage", "--serialize", "-serialize")
# Flags that name this machine's folders, or only shape diagnostics.
_NOT_IN_KEY = (
    r"-(I|F|B|L|isystem|iquote|idirafter|isysroot|resource-dir|-sysroot|-gcc-).*"
    r"|-f(debug|file|macro|coverage)-(prefix-map|compilation-dir).*|-frandom-seed=.*"
    r"|-W(?![ap],).*|-w|-pipe|-v|-pedantic.*|-Qunused-arguments|--?target.*"
    r"|-f(no-)?(color-diagnostics|diagnostics-.*|message-length=.*|ansi-escape-codes)"
)
_HEADERS = r"-(?:I|isystem|iquote|idirafter)(.+)"
_EPOCH = "SOURCE_DATE_EPOCH"
_ABSOLUTE_PATH = r"(?<=[=\"' ])/[^\"']*"


class CompileRoute(Route):
    lock_kinds: ClassVar = {"size": "size", "runtime": "runtime"}

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        clang = call.clang
        if not clang or not clang.compiles_only:
            return None
        if len(clang.inputs) != 1:
            return reasons.SEVERAL_SOURCES if clang.inputs else reasons.NO_SOURCE
        if reason := _odd_source(clang):
            return reason
        level = arguments.level(clang.flags) or "O0"
        if not (objective := OBJECTIVES.get(level)):
            return reasons.OTHER_LEVEL.about(level)
        if arguments.lto_mode(clang.flags):
            return None
        # Only size is searched for unasked, since speed takes a workload.
        if objective != "size" and not call.is_wanted(objective, clang.inputs[0]):
            return reasons.OTHER_LEVEL.about(level)
        return compile_step(call, clang, "compile", objective, clang.flags)

    def identity(self, lock_folder: str) -> tuple[str, str]:
        options = (
            o for o in arguments.options(self.step.flags) if not re.fullmatch(_NOT_IN_KEY, o[0])
        )
        joined = ("".join(o) if o[0] in ("-D", "-U") else " ".join(o) for o in options)
        name = places.portable_name(lock_folder, self.step.locate(self.step.name))
        return name, " ".join(re.sub(_ABSOLUTE_PATH, "<path>", flag) for flag in joined)

    def folders(self, lock_folder: str) -> str:
        """Those for headers, but for the ones that only this machine has."""
        matches = (re.fullmatch(_HEADERS, "".join(o)) for o in arguments.options(self.step.flags))
        named = {m[1]: places.path_from(lock_folder, self.step.locate(m[1])) for m in matches if m}
        own = (name for typed, name in named.items() if not (typed[0] == "/" and name[:2] == ".."))
        return " ".join(dict.fromkeys(own))

    def at_a_fixed_time(self) -> Route:
        import time

        text, environment = self._source_bytes(), self.step.environment or dict(os.environ)
        # The variable would also stand in for the time of the file itself.
        if b"__TIME__" not in text or b"__TIMESTAMP__" in text or _EPOCH in environment:
            return self
        local_now = int(time.time()) + time.localtime().tm_gmtoff  # clang shows it as UTC
        step = self.step.replace(environment=environment | {_EPOCH: str(local_now)})
        return type(self)(step, self.toolchain)

    def source_digest(self) -> str:
        """Line ends are left out, since a checkout may change them."""
        import hashlib

        return hashlib.sha256(self._source_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]

    def _source_bytes(self) -> bytes:
        with open(self.step.locate(self.step.name), "rb") as file:
            return file.read()

    def _nonempty_source(self) -> bytes:
        from grace.core.errors import CommandFailed
        from grace.core.files import ir_bytes

        if not (data := ir_bytes(self._source_bytes())).strip():
            raise CommandFailed("the file is empty")
        return data

    @property
    def _argument(self) -> str:
        """The source, spelt so that no tool takes it for an option."""
        name = self.step.name
        return f"./{name}" if name.startswith(("-", "@")) else name

    def _clang(
        self, flags: Sequence[str], form: str, source: Sequence[str], output: str
    ) -> Command:
        return [self.compiler, *flags, *_FORMS[form], *source, "-o", output]

    def plain(self, output: str, form: str = ".o", module: str | None = None) -> Command:
        return self._clang(self.step.flags, form, [self._argument], output)

    def _inquire(self, execute: Execute, *more: str) -> Intent:
        from grace.routes.compile_intent import NOWHERE, ask_clang

        return ask_clang([*self.plain(NOWHERE), *more], execute, self.toolchain)

    def included_files(self, execute: Execute) -> list[str]:
        from grace.routes import depfile

        asking = ("-Qunused-arguments", "-w", "-M", "-MT", "unit", self._argument)
        return depfile.prerequisites(execute([self.compiler, *self.step.flags, *asking]).stdout)

    def _front_end(self, flags: Sequence[str], output: str) -> Command:
        # The real -O level stays: at -O0 clang marks every function optnone.
        return self._clang((*flags, *NO_PASSES), ".bc", [self._argument], output)

    def extract(self, stem: str) -> tuple[list[Command], str]:
        return [self._front_end(self.step.flags, f"{stem}.bc")], f"{stem}.bc"

    def read_module(self, execute: Execute, folder: str) -> str:
        self._nonempty_source()
        [command], module = self.extract(f"{folder}/input")
        execute(command)
        return module

    def read_module_for_the_build(
        self, execute: Execute, folder: str
    ) -> tuple[str, Printed | None]:
        from grace.routes import depfile

        step, module = self.step, f"{folder}/input.bc"
        if any(word.startswith(_ASKS_THE_BACK_END) for word in (*step.flags, *step.side_outputs)):
            return self.read_module(execute, folder), None
        # Captured, the warnings would lose their colour. The user's own flag comes later.
        has_colour = sys.stderr.isatty() and "NO_COLOR" not in os.environ
        flags = (*["-fcolor-diagnostics"] * has_colour, *step.flags, *depfile.front_end_flags(step))
        return module, execute([*filter(None, [step.cache]), *self._front_end(flags, module)])

    def reproducing(self, module: str, output: str) -> Command | None:
        return self._back_end((), module, output, ".o")

    def generate(self, recipe: Recipe, bitcode: str, output: str, form: str = ".o") -> Command:
        options = arguments.for_llvm(recipe.codegen_options)
        return self._back_end([*options, *NO_PASSES], bitcode, output, form)

    def _back_end(self, more: Sequence[str], bitcode: str, output: str, form: str) -> Command:
        # Without the user's flags clang retargets to the host and drops section and ABI choices.
        # Its preprocessor flags go unused here, which -Werror would otherwise reject.
        flags = [
            w for o in arguments.options(self.step.flags) if not o[0].startswith("-x") for w in o
        ]
        flags += ["-Qunused-arguments", "-Wno-override-module", *more]
        return self._clang(flags, form, ["-x", "ir", bitcode], output)

    def reporting_frames(self, command: Command) -> Command:
        if self.toolchain.major < _FIRST_NAMING_MAJOR:
            return [*command, "-Xclang", "-stack-usage-file", "-Xclang", "-"]
        plainly = ("-fmessage-length=0", "-fno-color-diagnostics")
        return [*command, "-Rpass-analysis=prologepilog", *plainly]

    @property
    def writes_side_files(self) -> bool:
        return any(flag.startswith(("-gsplit-dwarf", "-fstack-usage")) for flag in self.step.flags)

    def generate_in_place(
        self, execute: Execute, recipe: Recipe, bitcode: str, output: str
    ) -> None:
        from pathlib import Path

        from grace.core.files import write_atomically

        execute(self.generate(recipe, bitcode, output))
        usage = Path(output).with_suffix(".su")
        if "-fstack-usage" in self.step.flags and usage.is_file():
            # Without debug information, each line starts with the name of the back end's input.
            names = (os.fsencode(bitcode), os.fsencode(self.step.name))
            write_atomically(usage, usage.read_bytes().replace(*names))

    def _from_anywhere(self, command: Command) -> Command:
        if not self.step.directory or command[0] != self.compiler:
            return command
        return [command[0], f"-working-directory={self.step.directory}", *command[1:]]


def compile_step(
    call: Invocation, clang: arguments.Arguments, route: str, objective: str, judged: Sequence[str]
) -> Step | Reason:
    """The step for a compile of one source, unless its output or one of `judged` rules it out."""
    from grace.routes.obstacles import obstacle

    if found := obstacle(judged):
        return found[0]
    [source] = clang.inputs
    output = clang.output or f"{os.path.splitext(os.path.basename(source))[0]}.o"
    if is_special_file(output):
        return reasons.NO_OBJECT_FILE
    if call.is_probe:
        return reasons.CONFIGURE_PROBE
    return Step(
        route, source, clang.flags, None, call.compiler, output, clang.side_outputs, objective
    )


def _odd_source(clang: arguments.Arguments) -> Reason | None:
    [source] = clang.inputs
    if is_special_file(source):
        return reasons.STANDARD_INPUT
    language, words = arguments.language(clang.flags), clang.without_output
    if language != arguments.language(words[: words.index(source)]):
        return reasons.LATE_LANGUAGE
    suffix = arguments.suffix(source)
    if language in ("c", "c++") or (not language and suffix in arguments.SOURCE_SUFFIXES):
        return None
    is_assembly = (language or "").startswith("assembler") or suffix == ".s"
    return reasons.ASSEMBLY if is_assembly else reasons.OTHER_LANGUAGE
