"""Runs a link of the build, with what it prints held back until the caller knows that it ships.

In a session, an image that overflows its region is written all the same, and the session is told.
"""

import logging
import os
import shlex
import subprocess
import sys

from grace.cc import wanted
from grace.core.commands import Printed
from grace.routes import room

log = logging.getLogger(__name__)


def _run(words: list[str]) -> tuple[int, Printed]:
    log.debug("run: %s", shlex.join(words))
    done = subprocess.run(words, capture_output=True, close_fds=False)
    status = done.returncode
    return status if status >= 0 else 128 - status, Printed(done.stdout, done.stderr)


def link(words: list[str], image: str) -> tuple[int, Printed]:
    """Its exit status, and what it printed."""
    status, printed = _run(words)
    errors = os.fsdecode(printed.stderr)
    overflow = room.overflow_in(errors) if status and wanted.session_folder() else 0
    if overflow:
        with room.with_room(words, errors, "", lambda w: os.fsdecode(_run(w)[1].stderr)) as roomier:
            status = status if _run(roomier)[0] else 0
    wanted.note(wanted.OVERFLOW_LOG, os.path.abspath(image), overflow)
    return status, printed


def relay(printed: Printed) -> None:
    for stream, data in ((sys.stdout, printed.stdout), (sys.stderr, printed.stderr)):
        stream.buffer.write(data)
        stream.flush()
