"""Runs the user's own shell commands."""

import contextlib
import hashlib
import logging
import os
import re
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from typing import IO, NamedTuple

_TAIL_BYTES = 2000

log = logging.getLogger(__name__)


class Finished(NamedTuple):
    """A `status` of None means that the command was killed for taking too long."""

    status: int | None
    seconds: float
    last_output: str
    stdout_digest: bytes = b""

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
    log.debug("run: %s", command)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=0,
        )
        status = _wait(process, timeout_s)
        seconds = time.perf_counter() - start
        output.seek(0)
        digest = hashlib.file_digest(output, "sha256").digest()
        done = Finished(status, seconds, f"{_tail(output)}\n{_tail(errors)}".strip(), digest)
    if status != 0:
        log.debug("it %s", done.describe())
    return done


def _wait(process: subprocess.Popen[bytes], timeout_s: float | None) -> int | None:
    # Popen.wait polls when it is given a time limit, which would blur a timing by up to 50 ms.
    killed = threading.Event()

    def kill() -> None:
        killed.set()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    alarm = threading.Timer(threading.TIMEOUT_MAX if timeout_s is None else timeout_s, kill)
    alarm.daemon = True
    try:
        alarm.start()
        status = process.wait()
    except BaseException:
        kill()
        process.wait()
        raise
    finally:
        alarm.cancel()
    return None if killed.is_set() else status


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return file.read().decode(errors="replace").strip()
