"""The launcher's fast path: rebuilds a locked unit with stock tools, and starts no engine."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from grace.building.builder import Builder, Executor
from grace.building.reference import Reference, is_reproduced
from grace.core import reasons
from grace.core.errors import CommandFailed
from grace.core.mandate import Mandate
from grace.core.scratch import scratch_folder
from grace.lock import LockEntry
from grace.routes.intent import Intent
from grace.routes.route import Route
from grace.toolchain.objects import code_digest

log = logging.getLogger(__name__)


def replay(route: Route, entry: LockEntry, run_own_command: Callable[[], None]) -> bool:
    """Write the locked output, unless it comes out otherwise.

    The user's own command runs too, where only it can give the build its diagnostics.
    """
    output = Path(route.step.output)
    with scratch_folder() as scratch:
        try:
            module, diagnostics = route.read_module_for_the_build(Executor(route), str(scratch))
            builder = Builder(route, scratch, module, entry.needs_lowering)
            fault = _fault(builder, entry, route.intent(Executor(route)))
        except CommandFailed as error:
            fault = str(error)
        if fault:
            log.debug("%s: the replay failed: %s", route.step.name, fault)
            return False
        if diagnostics is None or builder.has_printed or not _is_plain_place(output):
            diagnostics = None
            run_own_command()
        builder.write(entry.recipe, output)
    if diagnostics:
        sys.stdout.buffer.write(diagnostics.stdout)
        sys.stderr.buffer.write(diagnostics.stderr)
    return True


def _fault(builder: Builder, entry: LockEntry, intent: Intent) -> str:
    assert entry.recipe
    options = intent.mandate.options if entry.proven else intent.mandate.essentials().options
    builder.mandate = Mandate(options, entry.pinned)
    if (code := code_digest(builder.file(entry.recipe).read_bytes())) != entry.code:
        return f"it gives the code {code}, not {entry.code}"
    if entry.proven == intent.digest:
        return ""
    if not is_reproduced(builder):
        return reasons.NOT_REPRODUCED.label
    return str(next(Reference.of(builder, intent).lasting_breaches(builder, entry.recipe), ""))


def _is_plain_place(output: Path) -> bool:
    """What becomes of a link, a missing folder or a protected file is for the compiler to say."""
    is_writable = os.access(output.parent, os.W_OK) and output.parent.is_dir()
    is_protected = output.exists() and not os.access(output, os.W_OK)
    return is_writable and not is_protected and not output.is_symlink()
