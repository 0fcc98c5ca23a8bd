"""The launcher's fast path: rebuilds a locked unit with stock tools, and starts no engine."""

import functools
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path

from grace.building.builder import Builder, Executor
from grace.building.reference import Reference, is_reproduced
from grace.cc.kept_objects import KeptObject
from grace.cc.linking import relay
from grace.cc.own_command import OwnCommand
from grace.config import Settings
from grace.core.errors import CommandFailed
from grace.core.files import write_atomically
from grace.core.limits import Limits
from grace.core.mandate import Mandate
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import Stop
from grace.lock import LockEntry
from grace.routes.route import Route
from grace.toolchain.objects import code_digests

log = logging.getLogger(__name__)


def replay(
    route: Route, entries: Sequence[LockEntry], settings: Settings, own: OwnCommand
) -> LockEntry | None:
    """Write the output of the first entry that comes out as it is locked, and return that."""
    with scratch_folder() as scratch:
        try:
            replayer = _Replayer(route, settings, own, scratch)
            return next(filter(replayer.ships, entries), None)
        except CommandFailed as error:
            log.debug("%s: the replay failed: %s", route.step.name, error)
            return None


class _Replayer:
    def __init__(self, route: Route, settings: Settings, own: OwnCommand, scratch: Path) -> None:
        self._route = route
        self._settings = settings
        self._own = own
        self._scratch = scratch
        self._output = Path(route.step.output)
        self._intent = route.intent(Executor(route))
        self._module, self._printed = route.read_module_for_the_build(Executor(route), str(scratch))
        self._data = Path(self._module).read_bytes()

    def ships(self, entry: LockEntry) -> bool:
        assert entry.recipe
        route, intent = self._route, self._intent
        builder = Builder(route, self._scratch, self._module, entry.needs_lowering, may_fork=True)
        options = intent.mandate.options if entry.proven else intent.mandate.essentials().options
        builder.mandate = Mandate(options, entry.pinned)
        seconds = Limits(self._settings.trial_seconds).seconds_to_build(self._data)
        stop = Stop(time.monotonic() + seconds)
        write = self._links if route.is_whole_program else self._compiles
        return write(entry, entry.recipe, builder, stop)

    def _links(self, entry: LockEntry, recipe: Recipe, builder: Builder, stop: Stop) -> bool:
        """Only the tuned module is kept, since the link reads much else."""
        kept = self._kept(entry)
        if data := kept and kept.read():
            builder.adopt(data, recipe, ".bc")
        bitcode = builder.file(recipe, ".bc", stop)
        is_right = functools.partial(self._is_as_locked, self._output, builder, entry)
        if not self._own.stand_in(self._route, bitcode, recipe, is_right):
            return False
        if kept and not data:
            kept.write(bitcode.read_bytes())
        return True

    def _compiles(self, entry: LockEntry, recipe: Recipe, builder: Builder, stop: Stop) -> bool:
        kept = self._kept(entry) if self._is_all_in_the_module(entry) else None
        if not (data := kept and kept.read()):
            if not self._is_as_locked(builder.file(recipe, ".o", stop), builder, entry):
                return False
            if kept and not builder.has_printed:
                kept.write(builder.file(recipe).read_bytes())
        # The user's own command runs too, where only it can give the build its diagnostics.
        if self._printed is None or builder.has_printed or not _is_plain_place(self._output):
            self._own.run()
            self._printed = None
        if data:
            self._own.is_plain = False
            write_atomically(self._output, data)
        else:
            self._own.write_over(builder, recipe)
        if self._printed:
            relay(self._printed)
        return True

    def _is_all_in_the_module(self, entry: LockEntry) -> bool:
        """The compile reads no other file, and writes only its object."""
        has_own_profile = self._intent.profile and not entry.profile  # which nothing digests
        return entry.sealed and not has_own_profile and not self._route.writes_side_files

    def _kept(self, entry: LockEntry) -> KeptObject | None:
        route, step = self._route, self._route.step
        if self._settings.no_cache:
            return None
        tools = (step.compiler, route.toolchain.build, step.flags, self._intent.digest)
        return KeptObject(self._data, (*tools, entry), self._settings.cache_size_mb)

    def _is_as_locked(self, built: Path, builder: Builder, entry: LockEntry) -> bool:
        if fault := self._fault(code_digests(built.read_bytes()), builder, entry):
            log.debug("%s: the replay failed: %s", self._route.step.name, fault)
        return not fault

    def _fault(self, codes: tuple[str, ...], builder: Builder, entry: LockEntry) -> str:
        assert entry.recipe
        if entry.code not in codes:
            return f"it gives the code {codes[0]}, not {entry.code}"
        if entry.proven == self._intent.digest:
            return ""
        if not is_reproduced(builder):
            return self._route.when_unproven.label
        breaches = Reference.of(builder, self._intent).lasting_breaches(builder, entry.recipe)
        return str(next(breaches, ""))


def _is_plain_place(output: Path) -> bool:
    """What becomes of a link, a missing folder or a protected file is for the compiler to say."""
    is_writable = os.access(output.parent, os.W_OK) and output.parent.is_dir()
    is_protected = output.exists() and not os.access(output, os.W_OK)
    return is_writable and not is_protected and not output.is_symlink()
