"""The route of a .ll or .bc file: a compile whose front end has run already."""

from __future__ import annotations

import os

from grace.core import arguments
from grace.routes.compile import CompileRoute

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import ClassVar

    from grace.core.commands import Command, Execute
    from grace.routes.invocation import Invocation
    from grace.routes.route import Route


class IrFileRoute(CompileRoute):
    lock_kinds: ClassVar = {}

    @classmethod
    def recognise(cls, call: Invocation) -> None:
        """Only a user names one; the launcher tunes C and C++."""

    def extract(self, stem: str) -> tuple[list[Command], str]:
        return [], self._argument

    def included_files(self, execute: Execute) -> list[str]:
        return []

    def reproducing(self, module: str, output: str) -> None:
        return None

    def read_module(self, execute: Execute, folder: str) -> str:
        # Text IR with no source_filename takes its path as one, so the real file is the better.
        if (data := self._nonempty_source()) == self._source_bytes():
            return self._argument
        with open(cleaned := f"{folder}/input.ll", "wb") as file:
            file.write(data)
        return cleaned

    def targeting(self, triple: str) -> Route:
        if not triple:
            return self
        flags = (f"--target={triple}", *self.step.flags)
        return IrFileRoute(self.step.replace(flags=flags), self.toolchain)

    def plain(self, output: str, form: str = ".o", module: str | None = None) -> Command:
        source = module or self._argument
        # clang knows .LL and .BC only in lower case.
        language = [] if os.path.splitext(source)[1] in arguments.IR_SUFFIXES else ["-x", "ir"]
        flags = (*self.step.flags, "-Wno-override-module")
        return self._clang(flags, form, [*language, source], output)
