"""Whether anyone has a use for a command that is otherwise passed through. It imports little."""

import os

from grace.routes.invocation import Invocation

SESSION = "GRACE_SESSION"
MARK = ".wanted"
LINK_LOG = "links.log"


def is_wanted(kind: str, path: str) -> bool:
    """Whether `grace project` asks for commands of this kind, or the lock file may list one."""
    if session := os.environ.get(SESSION):
        return os.path.exists(os.path.join(session, kind + MARK))
    try:
        with open(os.environ.get("GRACE_LOCK") or _nearest_lock(path), "rb") as file:
            return f'"{kind}"'.encode() in file.read()
    except OSError:
        return False


def _nearest_lock(path: str) -> str:
    folder = os.path.realpath(path)
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        if os.path.isfile(lock := os.path.join(folder, "grace.lock")):
            return lock
    return ""


def note_link(call: Invocation) -> None:
    """Tell `grace project`, which advises on link flags and times what the links write."""
    session = os.environ.get(SESSION)
    if session and os.path.isdir(session) and call.clang and call.image and not call.is_probe:
        import json

        with open(os.path.join(session, LINK_LOG), "a", encoding="ascii") as file:
            file.write(json.dumps([os.path.abspath(call.image), call.clang.flags]) + "\n")
