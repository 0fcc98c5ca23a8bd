"""Routes: the kinds of build step that GRACE can take apart, a file each.

A route recognises a command, yields its module and key, and plans the stock commands that build
it from a recipe. The launcher imports these files for every call, so at import they load nothing
that is slow: no typing, pathlib or dataclasses.
"""

from __future__ import annotations

import importlib

from grace.core import reasons
from grace.routes.step import Step

TYPE_CHECKING = False

if TYPE_CHECKING:
    from grace.core.compilation import Compilation
    from grace.core.reasons import Reason
    from grace.routes.invocation import Invocation
    from grace.routes.route import Route
    from grace.toolchain.model import Toolchain

# Each is the class of that name in the file of that name. They see a command in this order.
_ROUTES = {
    "compile": "CompileRoute",
    "link": "LinkRoute",
    "gnu_link": "GnuLinkRoute",
    "prelink": "PrelinkRoute",
    "rustc": "RustcRoute",
    "ir_file": "IrFileRoute",
}


def find(name: str) -> type[Route]:
    route: type[Route] = getattr(importlib.import_module(f"{__name__}.{name}"), _ROUTES[name])
    return route


def recognise(call: Invocation) -> Step | Reason:
    """The step that a command is, or the reason to run it unchanged."""
    if call.fault:
        return call.fault
    for name in _ROUTES if call.writes_code else ():
        if verdict := find(name).recognise(call):
            if not isinstance(verdict, Step):
                return verdict
            return (
                reasons.READABLE_ONCE if call.reads_a_stream else verdict.replace(cache=call.cache)
            )
    return reasons.NO_OBJECT_FILE


def of_step(step: Step, toolchain: Toolchain) -> Route:
    return find(step.route)(step, toolchain)


def of_file(file: Compilation, toolchain: Toolchain) -> Route:
    """The route of a file that a user names, which the toolchain's own clang compiles."""
    directory = str(file.directory) if file.directory else None
    step = Step("ir_file" if file.is_ir else "compile", file.source, file.flags, directory)
    return of_step(step, toolchain)


def lock_kinds(objective: str) -> list[str]:
    """The kinds of lock entry that tuning a build for this objective may write."""
    kinds = (find(name).lock_kinds.get(objective) for name in _ROUTES)
    return [kind for kind in dict.fromkeys(kinds) if kind]
