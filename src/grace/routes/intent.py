"""An intent: what the compiler's driver says that a command will do.

Flags also come from configuration files, the environment and wrappers, so the command line alone
cannot tell.
"""

import hashlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from grace.core import arguments
from grace.core.commands import Command, Execute
from grace.core.mandate import FREE, Mandate
from grace.core.reasons import Reason
from grace.routes.profile import Profile

_JOB = re.compile(r'^ ("(?:[^"\\]|\\.)*"(?: "(?:[^"\\]|\\.)*")*)$', re.MULTILINE | re.DOTALL)


class Intent(NamedTuple):
    """With an `obstacle` the step cannot be tuned.

    `digest` stands for the settings, in any checkout. A route that was proven under one digest
    need not be proven under it again. `profile` is the one that the command reads.
    """

    obstacle: Reason | None = None
    mandate: Mandate = FREE
    is_position_independent: bool = False
    digest: str = ""
    profile: Profile | None = None


class DryRun:
    """What clang's driver prints of a command instead of running it."""

    def __init__(self, command: Command, execute: Execute) -> None:
        self.text = os.fsdecode(execute([*command, "-###"]).stderr)

    @property
    def jobs(self) -> list[Command]:
        return [arguments.split_words(job) for job in _JOB.findall(self.text)]

    @property
    def triple(self) -> str:
        return next(iter(re.findall(r"^Target: (\S+)", self.text, re.MULTILINE)), "")


def digest_of(settings: Iterable[str]) -> str:
    return hashlib.sha256(os.fsencode("\0".join(settings))).hexdigest()[:8]
