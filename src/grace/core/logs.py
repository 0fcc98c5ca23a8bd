"""Where the log goes: each command run, each decision with its reason, and any traceback."""

import logging
import os
import sys

VARIABLE = "GRACE_LOG"
_IN_A_FILE = "%(asctime)s [%(process)d] %(message)s"


class _Console(logging.Handler):
    """Looks up standard error for each line, since a progress bar swaps it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(f"grace: {self.format(record)}", file=sys.stderr)


def start(*, verbose: bool = False, warns: bool = True) -> None:
    """Append to the file that GRACE_LOG names. Standard error gets all if `verbose`."""
    logger = logging.getLogger("grace")
    console = _Console(logging.DEBUG if verbose else logging.WARNING)
    logger.handlers = [console if verbose or warns else logging.NullHandler()]
    logger.propagate = False
    name = os.environ.get(VARIABLE)
    logger.setLevel(logging.DEBUG if verbose or name else logging.WARNING)
    if name:
        try:
            file = logging.FileHandler(name, encoding="utf-8", errors="backslashreplace")
        except OSError as error:  # a log is never worth a failed run
            logger.warning("%s=%s: %s; going on without it", VARIABLE, name, error.strerror)
        else:
            file.setFormatter(logging.Formatter(_IN_A_FILE))
            logger.addHandler(file)
