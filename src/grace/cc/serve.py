"""Serves one step that can be tuned. Whatever goes wrong, the build gets clang's own output."""

import logging
import os
import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

from grace import config, lock, objectives, routes
from grace.building.builder import Executor
from grace.building.sources import exclusion_of
from grace.cc import real_compiler, session, stats
from grace.cc.compiler import identify
from grace.cc.deferral import confirm_deferral
from grace.cc.replay import replay
from grace.core import logs, reasons
from grace.core.errors import CommandFailed, GraceError, ToolchainError, UsageError
from grace.core.files import write_atomically
from grace.core.mandate import FREE
from grace.core.reasons import Reason
from grace.exclusion import Exclusion
from grace.lock import Key, LockEntry
from grace.routes import depfile
from grace.routes.route import Route
from grace.routes.step import Step
from grace.toolchain.objects import code_digest

log = logging.getLogger(__name__)


class _Verdict(NamedTuple):
    """What to count: the reason, and the bytes before and after where they are known."""

    reason: Reason
    before: int = 0
    after: int = 0


class _OwnCommandFailed(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class _Service:
    """`is_plain` says that the output is, as it stands, what the user's own command wrote."""

    def __init__(self, step: Step, words: list[str]) -> None:
        self._step = step
        self._words = words
        self._file = Path(step.name)
        self._output = Path(step.output)
        self.is_plain = False

    def run_own_command(self, *more: str) -> None:
        words = [*self._words, *more]
        log.debug("run: %s", shlex.join(words))
        if status := real_compiler.run(words):
            raise _OwnCommandFailed(status)
        self.is_plain = True

    def _run_before_replay(self) -> None:
        self.run_own_command()
        self.is_plain = False  # the replay is about to write over it

    def serve(self) -> _Verdict:
        start, step = time.monotonic(), self._step
        settings = config.load({}, self._file.resolve().parent)
        toolchain, target = identify(step.compiler or "", step.flags)
        route = routes.of_step(step, toolchain)
        excluded = exclusion_of(route, Exclusion(settings))
        if reason := excluded or route.intent(Executor(route)).obstacle:
            self.run_own_command()
            return _Verdict(reason)
        path = lock.locate(self._file)
        if path is None:
            before, after, obstacle = self._improve(route, settings, None)
            outcome = reasons.TUNED if after < before else reasons.NO_GAIN
            return _Verdict(obstacle or outcome, before, after)
        name, flags = route.identity(str(path.parent))
        key = Key.of(name, target, flags)
        project = session.current()
        log.debug("%s: looking in %s for %s", step.name, project.lock if project else path, key)
        entry = lock.read_lock(project.lock if project else path).get(key)
        offer = project.offered(key, entry.code if entry else "") if project else None
        if offer and offer.exists() and not step.side_outputs:
            write_atomically(self._output, offer.read_bytes())
            verdict = _Verdict(reasons.BUILT_FOR_TIMING)
        else:
            verdict = self._from_lock(route, settings, path, entry)
        depfile.add_lock(step, path)
        if project:
            compiler = Path(shutil.which(route.compiler) or route.compiler).absolute()
            located = step.replace(directory=str(Path.cwd()), compiler=str(compiler))
            code = code_digest(self._output.read_bytes())
            project.report(session.Served(key, located, time.monotonic() - start, code))
        return verdict

    def _from_lock(
        self, route: Route, settings: config.Settings, path: Path, entry: LockEntry | None
    ) -> _Verdict:
        if not entry or not entry.recipe or entry.kind != route.lock_kind:
            self.run_own_command()
            return _Verdict(reasons.LOCKED_UNTUNED if entry else reasons.NOT_LOCKED)
        lock.check_recipe(path, entry, settings.max_sequence_length)
        is_same_llvm = entry.llvm == route.toolchain.version
        is_unedited = entry.source_sha256 == route.source_digest()
        if not route.has_module:
            self._compile_for_link(route, entry, is_same_llvm and is_unedited)
            return _Verdict(reasons.COMPILED_FOR_LINK)
        counts_bytes = not objectives.find(route.step.objective).is_timed
        if is_same_llvm and is_unedited and replay(route, entry, self._run_before_replay):
            if counts_bytes:
                return _Verdict(reasons.REPLAYED, entry.baseline, entry.tuned)
            return _Verdict(reasons.REPLAYED_FOR_SPEED)
        before, after, obstacle = self._improve(route, settings, entry)
        if obstacle:
            self.report(f"left untuned: {obstacle}")
            return _Verdict(obstacle)
        if not is_same_llvm:
            self.report(f"locked with LLVM {entry.llvm}, built with {route.toolchain.version}")
            return _Verdict(reasons.OTHER_LLVM, before, after)
        # A link has no source whose digest could show an edit.
        if not is_unedited or route.is_whole_program or not counts_bytes:
            return _Verdict(reasons.EDITED_SOURCE, before, after)
        if after != entry.tuned and code_digest(self._output.read_bytes()) != entry.code:
            self.report(f"{after} bytes, where {path.name} records {entry.tuned}")
            return _Verdict(reasons.OTHER_SIZE, before, after)
        return _Verdict(reasons.REPLAYED, before, after)

    def _compile_for_link(self, route: Route, entry: LockEntry, is_as_locked: bool) -> None:
        # An entry that records no proof was locked with this compile deferred, come what may.
        mandate = route.intent(Executor(route)).mandate if entry.proven else FREE
        flags = route.deferring_flags(mandate) if is_as_locked else ()
        self.run_own_command(*flags)
        self.is_plain = not flags
        if flags and entry.proven:
            confirm_deferral(route)

    def _improve(
        self, route: Route, settings: config.Settings, entry: LockEntry | None
    ) -> tuple[int, int, Reason | None]:
        from grace.cc.improve import improve

        self.run_own_command()
        plain = self._output.stat()
        try:
            return improve(route, settings, entry)
        finally:
            now = self._output.stat() if self._output.exists() else None
            self.is_plain = bool(
                now and os.path.samestat(plain, now) and now.st_mtime_ns == plain.st_mtime_ns
            )

    def recover(self, error: Exception) -> _Verdict:
        log.debug("%s: left untuned", self._file, exc_info=error)
        if not self.is_plain:
            self.run_own_command()
        if isinstance(error, ToolchainError):
            return _Verdict(reasons.UNUSABLE_TOOLCHAIN)
        is_worded = isinstance(error, GraceError | OSError | CommandFailed)
        self.report(f"left untuned: {error if is_worded else repr(error)}")
        return _Verdict(reasons.BAD_SETTINGS if isinstance(error, UsageError) else reasons.FAULT)

    def report(self, message: object) -> None:
        print(f"grace: {self._file}: {message}", file=sys.stderr)


def serve(step: Step, words: list[str], *, verbose: bool) -> int:
    """Returns the exit status, which is that of the user's own command."""
    logs.start(verbose=verbose, warns=False)  # a build's warnings are clang's alone
    service, status = _Service(step, words), 0
    try:
        try:
            verdict = service.serve()
        except _OwnCommandFailed:
            raise
        except Exception as error:
            verdict = service.recover(error)
    except _OwnCommandFailed as failure:
        verdict, status = _Verdict(reasons.COMPILE_FAILED), failure.status
    log.debug("%s: %r", step.name, verdict.reason)
    stats.count(*verdict)
    return status
