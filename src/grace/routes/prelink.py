"""The route of a compile with -flto, which generates no code.

For size it can leave its passes to the link, and for speed it can read a profile.
"""

from __future__ import annotations

import os
import re

from grace.core import arguments, reasons
from grace.routes.compile import NO_PASSES, OBJECTIVES, CompileRoute, compile_step

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import ClassVar

    from grace.core.commands import Execute
    from grace.core.mandate import Mandate
    from grace.core.reasons import Reason
    from grace.routes.intent import Intent
    from grace.routes.invocation import Invocation
    from grace.routes.step import Step

_KNOWN_TO_THE_LINK = ("-vectorize-", "-relocation-model=pic")


class PrelinkRoute(CompileRoute):
    lock_kinds: ClassVar = {"size": "prelink", "runtime": "prelink-runtime"}
    has_module = False
    when_excluded = reasons.EXCLUDED_LTO

    @classmethod
    def recognise(cls, call: Invocation) -> Step | Reason | None:
        """It sees only the compiles that `CompileRoute` has found sound but for their -flto."""
        clang = call.clang
        if not clang or not clang.compiles_only:
            return None
        level = arguments.level(clang.flags) or ""
        objective = OBJECTIVES[level]
        if not call.is_wanted(cls.lock_kinds[objective], clang.inputs[0]):
            return reasons.LTO_COMPILE if objective == "size" else reasons.OTHER_LEVEL.about(level)
        return compile_step(call, clang, "prelink", objective, (*clang.flags, "-fno-lto"))

    def _inquire(self, execute: Execute, *more: str) -> Intent:
        """Only `-fno-lto` shows the passes of a compile as the other routes know them."""
        from grace.core.errors import CommandFailed
        from grace.routes.intent import Intent

        try:
            return super()._inquire(execute, "-fno-lto")
        except CommandFailed:  # it has flags that need LTO
            return Intent(reasons.LTO_COMPILE)

    def code_of(self, execute: Execute, output: str) -> tuple[str, ...]:
        """Of its IR, less what varies with the checkout."""
        from grace.toolchain.objects import code_digests

        text = execute([self.toolchain.tool("opt"), "-S", "-strip-debug", output]).stdout
        return code_digests(re.sub(rb"(?m)^(; ModuleID|source_filename|\^\d+) .*", b"", text))

    def deferring_flags(self, mandate: Mandate) -> tuple[str, ...]:
        """C++ keeps its passes, since a link that is not tuned cannot lower a coroutine."""
        step = self.step
        is_c = step.name.endswith(".c") and arguments.language(step.flags) in (None, "c")
        may_be_cpp = "++" in " ".join((os.path.basename(self.compiler), *step.flags))
        # The link would run the passes without this compile's own options.
        is_usual = all(option.startswith(_KNOWN_TO_THE_LINK) for option in mandate.options)
        return NO_PASSES if is_c and is_usual and not may_be_cpp else ()
