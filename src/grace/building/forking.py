"""Applies a recipe in a fork of this process, which is spared a start of Python and its imports.

Only a process with no threads may do so.
"""

import math
import os
import signal
import sys
import tempfile

from grace.core.commands import Command, Printed, first_error
from grace.core.errors import CommandFailed
from grace.routes.route import APPLY


def apply_in_a_fork(command: Command, timeout_s: float | None) -> Printed:
    """As if `command`, which runs that module, were executed."""
    with tempfile.TemporaryFile() as errors:
        if not (child := os.fork()):
            try:
                os.dup2(errors.fileno(), sys.stderr.fileno())
                for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                    signal.signal(ending, signal.SIG_DFL)
                signal.alarm(0 if timeout_s is None else max(1, math.ceil(timeout_s)))
                from grace.worker.apply import main

                main(command[command.index(APPLY) + 1 :])
            except BaseException as error:
                print(error, file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        try:
            status = os.waitpid(child, 0)[1]
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        errors.seek(0)
        printed = Printed(b"", errors.read())
    if status:
        raise CommandFailed(first_error(printed.text) or f"{APPLY} crashed or took too long")
    return printed
