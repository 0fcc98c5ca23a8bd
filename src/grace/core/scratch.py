"""Temporary folders. One that a killed run has left behind is removed by a later run."""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

PREFIX = "grace-scratch-"
_UNLOCKED_S = 60  # a new folder is unlocked for a moment


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The kernel releases the lock however its process ends. A process id could be another's."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@functools.cache
def _sweep(parent: str) -> None:
    for folder in Path(parent).glob(f"{PREFIX}*"):
        with contextlib.suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _UNLOCKED_S:
                with _locked(folder):
                    shutil.rmtree(folder)


@contextlib.contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    _sweep(str(parent or tempfile.gettempdir()))
    with contextlib.ExitStack() as stack:
        name = stack.enter_context(tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent))
        with contextlib.suppress(OSError):  # where folders cannot be locked, none is swept either
            stack.enter_context(_locked(Path(name)))
        yield Path(name)
