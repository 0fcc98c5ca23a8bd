"""The launcher's fast path: rebuilds a locked unit with stock tools, and starts no engine."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path

from grace.building.builder import Builder, Executor
from grace.core.errors import CommandFailed
from grace.core.scratch import scratch_folder
from grace.lock import LockEntry
from grace.routes.route import Route
from grace.toolchain.objects import code_digest

log = logging.getLogger(__name__)


def replay(route: Route, entry: LockEntry, run_own_command: Callable[[], None]) -> bool:
    """Write the locked output, unless it comes out otherwise.

    The user's own command runs too, where only it can give the build its diagnostics.
    """
    with scratch_folder() as scratch:
        try:
            module, diagnostics = route.read_module_for_the_build(Executor(route), str(scratch))
            builder = Builder(route, scratch, module, entry.needs_lowering)
            code = code_digest(builder.file(entry.recipe).read_bytes())
        except CommandFailed as error:
            log.debug("%s: the replay failed: %s", route.step.name, error)
            return False
        if code != entry.code:
            log.debug("%s: the replay gives the code %s, not %s", route.step.name, code, entry.code)
            return False
        if diagnostics is None or builder.has_printed:
            diagnostics = None
            run_own_command()
        builder.write(entry.recipe, Path(route.step.output))
    if diagnostics:
        sys.stdout.buffer.write(diagnostics.stdout)
        sys.stderr.buffer.write(diagnostics.stderr)
    return True
