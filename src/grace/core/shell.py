"""Runs the user's own shell commands."""

import contextlib
import fcntl
import hashlib
import logging
import os
import re
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from grace.core.signals import signal_behind

# The shell has the others for a command that it cannot start, or that a signal ends.
OWN_STATUSES = range(126)
_TAIL_BYTES = 2000
_PIPE_BYTES = 1 << 20
_GRACE_PERIOD_S = 5
# A server that the command has started keeps its pipes open.
_STRAGGLER_S = 1

log = logging.getLogger(__name__)


class Finished(NamedTuple):
    """A `status` of None means that the command was killed for taking too long.

    Where it stands for several commands, `laps` and `statuses` have those of each.
    """

    status: int | None
    seconds: float
    last_output: str
    stdout_digest: bytes = b""
    laps: tuple[float, ...] = ()
    statuses: tuple[int | None, ...] = ()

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


def commands_in(given: str | Sequence[str] | None) -> tuple[str, ...]:
    """Those of an argument that may hold none, one or several."""
    return tuple(filter(None, [given] if isinstance(given, str) else given or ()))


def run_in_turn(commands: Sequence[str], run: Callable[[str], Finished]) -> Finished:
    """As one command, which ends as the worst of them does."""
    runs = []
    for command in commands:
        runs.append(done := run(command))
        if len(commands) == 1 or done.status not in OWN_STATUSES:
            return done
    worst = max(runs, key=lambda done: done.status or 0)
    laps = tuple(done.seconds for done in runs)
    digest = b"".join(done.stdout_digest for done in runs)
    return worst._replace(
        seconds=sum(laps),
        stdout_digest=digest,
        laps=laps,
        statuses=tuple(done.status for done in runs),
    )


def run_shell(
    command: str, environment: Mapping[str, str] | None = None, timeout_s: float | None = None
) -> Finished:
    log.debug("run: %s", command)
    output, errors = _Stream(), _Stream()
    start = time.perf_counter()
    with output.inlet() as to_output, errors.inlet() as to_errors:
        process = subprocess.Popen(
            command,
            shell=True,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=to_output,
            stderr=to_errors,
            process_group=0,
        )
    status = _wait(process, timeout_s)
    seconds = time.perf_counter() - start
    tails = f"{output.tail()}\n{errors.tail()}".strip()
    done = Finished(status, seconds, tails, output.digest.digest())
    if status != 0:
        log.debug("it %s", done.describe())
    return done


class _Stream:
    """What a command prints, of which only the digest and the end are kept."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self._end = b""

    @contextlib.contextmanager
    def inlet(self) -> Iterator[int]:
        reading, writing = os.pipe()
        with contextlib.suppress(AttributeError, OSError):  # a full pipe would slow a timed run
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self._reader = threading.Thread(target=self._read, args=[reading], daemon=True)
        self._reader.start()
        try:
            yield writing
        finally:
            os.close(writing)

    def _read(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while data := pipe.read(_PIPE_BYTES):
                self.digest.update(data)
                self._end = (self._end + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]

    def tail(self) -> str:
        self._reader.join(_STRAGGLER_S)
        return self._end.decode(errors="replace").strip()


def _wait(process: subprocess.Popen[bytes], timeout_s: float | None) -> int | None:
    # Popen.wait polls when it is given a time limit, which would blur a timing by up to 50 ms.
    is_late = threading.Event()

    def end_late() -> None:
        is_late.set()
        _end(process, signal.SIGTERM)

    alarm = threading.Timer(threading.TIMEOUT_MAX if timeout_s is None else timeout_s, end_late)
    alarm.daemon = True
    try:
        alarm.start()
        status = process.wait()
    except BaseException as error:
        _end(process, signal_behind(error))
        raise
    finally:
        alarm.cancel()
    if is_late.is_set():
        alarm.join()
        return None
    return status


def _end(process: subprocess.Popen[bytes], number: int) -> None:
    """The signal comes before the kill, so that make deletes the target that it was writing."""
    deadline = time.monotonic() + _GRACE_PERIOD_S
    with contextlib.suppress(ProcessLookupError, PermissionError):
        try:
            os.killpg(process.pid, number)
            while time.monotonic() < deadline:
                time.sleep(0.02)
                process.poll()
                os.killpg(process.pid, 0)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
