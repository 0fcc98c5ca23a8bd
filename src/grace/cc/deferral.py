"""An LTO compile that leaves its passes to the link, where that cannot change what is linked."""

import logging
from pathlib import Path

from grace.building.builder import Executor
from grace.cc.own_command import OwnCommand
from grace.core.files import write_atomically
from grace.core.mandate import FREE
from grace.core.outline import is_helper
from grace.core.scratch import scratch_folder
from grace.lock import LockEntry
from grace.routes.route import Route
from grace.toolchain.bitcode import bitcode_imports

log = logging.getLogger(__name__)


def compile_for_link(route: Route, entry: LockEntry, own: OwnCommand) -> None:
    execute = Executor(route)
    is_as_locked = (entry.llvm, entry.source_sha256) == (
        route.toolchain.version,
        route.source_digest(),
    )
    # An entry that records no proof was locked with this compile deferred, come what may.
    mandate = route.intent(execute).mandate if entry.proven else FREE
    flags = route.deferring_flags(mandate) if entry.recipe and is_as_locked else ()
    own.run(*flags)
    if flags and entry.proven and entry.code not in route.code_of(execute, route.step.output):
        _confirm_deferral(route)


def _confirm_deferral(route: Route) -> None:
    """The output has had no passes. Put the compiler's own back if it refers to less.

    A call that the passes would have removed still pulls in its archive member.
    """
    output = Path(route.step.output)
    with scratch_folder() as scratch:
        plain = scratch / "plain.o"
        Executor(route)(route.plain(str(plain)))
        deferred, own = (bitcode_imports(file, route.toolchain) for file in (output, plain))
        if more := [name for name in sorted(deferred ^ own) if not is_helper(name)]:
            log.debug("%s: keeps its passes, which decide on %s", route.step.name, more[0])
            write_atomically(output, plain.read_bytes())
