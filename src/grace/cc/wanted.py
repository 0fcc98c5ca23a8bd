"""What a lock file or a session wants of a command that might pass through. It imports little."""

import os

from grace.core import places
from grace.routes.invocation import Invocation

SESSION = "GRACE_SESSION"
MARK = ".wanted"
OUTPUT_LOG = "outputs.log"
OVERFLOW_LOG = "overflows.log"
ADDED_FLAGS = "flags.json"
# The kind of mark by which a session has every command pass through.
PLAIN = "plain"


def session_folder() -> str | None:
    folder = os.environ.get(SESSION)
    return folder if folder and os.path.isdir(folder) else None


def is_marked(kind: str) -> bool:
    folder = session_folder()
    return bool(folder and os.path.exists(os.path.join(folder, kind + MARK)))


def is_wanted(kind: str, path: str) -> bool:
    """Whether `grace project` asks for commands of this kind, or a lock file may list one."""
    if session_folder():
        return is_marked(kind)
    return any(f'"{kind}"'.encode() in _read(lock) for lock in places.lock_files(path))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def with_added_flags(call: Invocation) -> Invocation:
    """Those that the session adds go last, so that they win."""
    folder, clang = session_folder(), call.clang
    if not (folder and clang and call.writes_lasting_code):
        return call
    if not (text := _read(f"{folder}/{ADDED_FLAGS}")):
        return call
    import json

    from grace.core import arguments

    compile_flags, link_flags = json.loads(text)
    has_source = any(arguments.suffix(name) in arguments.SOURCE_SUFFIXES for name in clang.inputs)
    more = compile_flags * has_source + link_flags * bool(call.image)
    return Invocation(arguments.with_flags(call.words, more), call.is_wanted)


def note(log: str, *row: object) -> None:
    """Add a line to a log of the session, if there is one."""
    if folder := session_folder():
        import json

        with open(os.path.join(folder, log), "a", encoding="ascii") as file:
            file.write(json.dumps(row) + "\n")


def note_output(call: Invocation) -> None:
    if call.rustc and call.image:
        note(OUTPUT_LOG, os.path.abspath(call.image), True, call.compiler, ())
    elif session_folder() and (clang := call.clang) and call.writes_lasting_code:
        named = call.image or clang.output
        objects = (f"{os.path.splitext(os.path.basename(name))[0]}.o" for name in clang.inputs)
        for output in [named] if named else objects:
            note(OUTPUT_LOG, os.path.abspath(output), bool(call.image), call.compiler, clang.flags)
