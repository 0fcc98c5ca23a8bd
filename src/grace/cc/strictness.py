"""The setting `strict`, under which a step fails unless it ships what the lock file records."""

import os
import sys
from pathlib import Path

from grace import config, routes
from grace.cc import wanted
from grace.core import places
from grace.core.errors import CommandFailed, GraceError, UsageError
from grace.core.reasons import Reason
from grace.routes.invocation import Invocation


def is_strict(unit: str) -> bool:
    """Never while `grace project` is making the lock file."""
    if wanted.session_folder():
        return False
    try:
        # A generated source may lie outside the tree that has grace.toml.
        folders = (Path(unit).resolve().parent, Path(unit).absolute().parent, Path())
        locks = (Path(lock).parent for lock in places.lock_files(unit))
        chosen = (config.resolve({}, folder).get("strict") for folder in (*folders, *locks))
        return bool(next((found[0] for found in chosen if found), False))
    except UsageError:
        return os.environ.get("GRACE_STRICT", "").strip().lower() not in ("", "0", "false")


def could_be_tuned(words: list[str]) -> bool:
    """Whether `grace project` would lock this command, which no lock file asks for."""
    # These imports would slow every link beside a grace.toml, strict or not.
    from grace.building.builder import Executor
    from grace.cc.compiler import identify

    if isinstance(step := routes.recognise(Invocation(words, lambda *_: True)), Reason):
        return False
    try:
        route = routes.of_step(step, identify(step)[0])
        return not route.intent(Executor(route)).obstacle
    except (GraceError, CommandFailed):
        return False


def refuse(unit: str, cause: str, reason: Reason) -> int:
    """Returns the exit status."""
    cause = cause.removeprefix("left untuned: ")
    print(f"grace: error: {unit}: {cause}, and strict is set. {reason.advice}", file=sys.stderr)
    return 1
