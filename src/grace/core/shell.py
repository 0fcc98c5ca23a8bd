"""Runs the user's own shell commands."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from typing import NamedTuple

_TAIL_BYTES = 2000


class Finished(NamedTuple):
    """A `status` of None means that the command was killed for taking too long."""

    status: int | None
    seconds: float
    last_output: str

    @property
    def patience_s(self) -> float:
        """How long the same command may take on a candidate, which may loop for ever."""
        return 10 + 10 * self.seconds

    def describe(self) -> str:
        ending = "timed out" if self.status is None else f"exited with {self.status}"
        return f"{ending}:\n{self.last_output}" if self.last_output else ending


def fill(command: str, paths: Mapping[str, str]) -> str:
    """Replace placeholders such as {} with quoted paths, and leave all other braces alone."""
    pattern = "|".join(map(re.escape, paths))
    return re.sub(pattern, lambda found: shlex.quote(paths[found[0]]), command)


def run_shell(
    command: str, environment: Mapping[str, str] | None = None, timeout_s: float | None = None
) -> Finished:
    start = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        status: int | None = None
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = process.wait(timeout_s)
        finally:
            if status is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(max(0, output.tell() - _TAIL_BYTES))
        text = output.read().decode(errors="replace").strip()
    return Finished(status, time.monotonic() - start, text)
