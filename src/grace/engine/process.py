"""One worker process, seen from its parent: started on demand, and again after each death."""

import contextlib
import logging
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection

import msgspec

from grace.core.commands import first_error, python_environment
from grace.core.errors import ToolchainError
from grace.core.limits import Limits
from grace.core.outcome import Crashed, Failure, OutOfMemory, Skipped, TimedOut
from grace.core.queries import HELD_BACK, Answer, Query, Request
from grace.core.trial import Source, Stop
from grace.toolchain.model import Toolchain

_STOP_POLL_S = 0.05
_START_TIMEOUT_S = 120
_MEMORY_SIGNS = ("out of memory", "bad_alloc", "MemoryError", "Allocation failed")
_decoder: msgspec.msgpack.Decoder[Answer] = msgspec.msgpack.Decoder(Answer)

log = logging.getLogger(__name__)


class _Process:
    def __init__(self, toolchain: Toolchain, limits: Limits) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        ours, theirs = socket.socketpair()
        settings = [theirs.fileno(), limits.trial_memory_mb, toolchain.prefix, toolchain.version]
        settings.append(toolchain.library or "")
        with theirs:
            self.popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "grace.worker", *map(str, settings)],
                stdin=subprocess.PIPE,  # the worker dies when this closes
                stdout=subprocess.DEVNULL,
                stderr=self._errors,
                pass_fds=[theirs.fileno()],
                env=python_environment(),
                process_group=0,  # Ctrl-C is for the parent, which still has a winner to ship
            )
        self.connection = Connection(ours.detach())
        try:
            if not self.connection.poll(_START_TIMEOUT_S):
                raise EOFError
            self.connection.recv_bytes()
        except (EOFError, OSError):
            cause = self.last_words()
            self.kill()
            # A start that fails with no message was killed from outside, and may be tried again.
            if cause:
                raise ToolchainError(f"cannot load {toolchain.library}: {cause}") from None
            raise

    def last_words(self) -> str:
        size = os.fstat(self._errors.fileno()).st_size
        tail = os.pread(self._errors.fileno(), 4096, max(0, size - 4096))
        log.debug("a worker ended, having printed: %s", text := tail.decode(errors="replace"))
        return first_error(text)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)  # with any tool that it has started
        self.popen.communicate()
        self.connection.close()
        self._errors.close()


class Worker:
    """Used by one thread at a time."""

    def __init__(self, toolchain: Toolchain, limits: Limits) -> None:
        self._toolchain = toolchain
        self._limits = limits
        self._process: _Process | None = None
        self._held_back = 0
        self.last_digest = ""

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def run(self, source: Source, queries: list[Query], stop: Stop) -> list[Answer]:
        """Answer every query. A death costs the query in progress; a new process does the rest."""
        self.last_digest = source.digest
        answers: list[Answer] = []
        suspects = 0  # queries to put one by one, since a death among them lost the others' answers
        while len(answers) < len(queries) and not stop.reached():
            start = len(answers)
            end = start + 1 if suspects or stop.leeway_s else None
            request = Request(source.digest, source.data, queries[start:end])
            suspects = max(0, suspects - 1)
            if failure := self._attempt(
                request, answers, stop.until(stop.deadline + stop.leeway_s)
            ):
                self.close()
                if self._held_back and len(request.queries) > 1:
                    suspects = self._held_back + 1
                else:
                    answers.append(failure)
        return answers + [Skipped()] * (len(queries) - len(answers))

    def _attempt(self, request: Request, answers: list[Answer], stop: Stop) -> Failure | None:
        if self._process and self._process.popen.poll() is not None:
            self.close()  # it died while idle, which is no trial's fault
        self._held_back = 0
        seconds = self._limits.seconds_for(request.data)
        try:
            self._process = self._process or _Process(self._toolchain, self._limits)
            connection = self._process.connection
            connection.send_bytes(msgspec.msgpack.encode(request))
            remaining = len(request.queries)
            while remaining:
                limit = time.monotonic() + seconds
                while not connection.poll(min(_STOP_POLL_S, self._limits.trial_seconds)):
                    if stop.reached():
                        return Skipped()
                    if time.monotonic() >= limit:
                        return TimedOut(f"took longer than {seconds:g} s")
                if (message := connection.recv_bytes()) == HELD_BACK:
                    self._held_back += 1
                else:
                    answers.append(_decoder.decode(message))
                    self._held_back = max(0, self._held_back - 1)
                    remaining -= 1
                if remaining and stop.reached():
                    return Skipped()
        except (EOFError, OSError):
            return self._cause_of_death()
        return None

    def _cause_of_death(self) -> Failure:
        if not self._process:
            return Crashed("the worker did not start")
        status = self._process.popen.wait()
        words = self._process.last_words()
        if any(sign in words for sign in _MEMORY_SIGNS):
            return OutOfMemory(f"needed more than {self._limits.trial_memory_mb} MB")
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Crashed(words if "error" in words.lower() else f"LLVM crashed ({ending})")
