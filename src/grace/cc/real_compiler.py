"""Runs the user's own command, whose input, output and exit status are the build's."""

import os
import sys

TYPE_CHECKING = False

if TYPE_CHECKING:
    import signal
else:  # `signal` builds three enumerations at import, for every compiler call
    import _signal as signal


def become(words: list[str]) -> int:
    """Turn into the real compiler."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(words[0], words)
    except OSError as error:
        return _cannot_run(words[0], error)


def run(words: list[str], *, quietly: bool = False) -> int:
    """Its exit status, as a shell would give it."""
    import subprocess

    try:
        status = subprocess.run(words, close_fds=False, capture_output=quietly).returncode
    except OSError as error:
        return _cannot_run(words[0], error)
    return status if status >= 0 else 128 - status


def _cannot_run(compiler: str, error: OSError) -> int:
    print(f"grace: cannot run {compiler}: {error.strerror}", file=sys.stderr)
    return 127 if isinstance(error, FileNotFoundError) else 126
