"""Serves one step that can be tuned. Whatever goes wrong, the build gets clang's own output."""

import contextlib
import logging
import os
import shutil
import sys
import time
from pathlib import Path

from grace import config, lock, routes
from grace.building.builder import Executor
from grace.building.sources import exclusion_of
from grace.cc import session, stats
from grace.cc.compiler import identify
from grace.cc.listing import Listing, key_of, listing_of
from grace.cc.locked import from_lock
from grace.cc.own_command import OwnCommand, OwnCommandFailed
from grace.cc.strictness import is_strict, refuse
from grace.cc.verdict import Verdict
from grace.core import logs, places, reasons, signals
from grace.core.errors import CommandFailed, GraceError, ToolchainError, UsageError
from grace.core.files import write_atomically
from grace.core.scratch import scratch_folder
from grace.exclusion import Exclusion
from grace.routes import depfile
from grace.routes.route import Route
from grace.routes.step import Step

log = logging.getLogger(__name__)


class _Service:
    def __init__(self, step: Step, words: list[str]) -> None:
        self.own = OwnCommand(step, words, is_link=routes.find(step.route).is_whole_program)
        self._step = step
        self._start = time.monotonic()
        self._file = Path(step.name)
        self._session = session.current()
        self._locks = [Path(path) for path in places.lock_files(step.name)]
        self._route: Route | None = None
        self._listing: Listing | None = None

    def serve(self) -> Verdict:
        step, own = self._step, self.own
        settings = config.load({}, self._file.resolve().parent)
        toolchain, target = identify(step)
        route = self._route = routes.of_step(step, toolchain)
        is_too_large = not route.is_whole_program and _megabytes(self._file) > settings.max_input_mb
        reason = reasons.TOO_LARGE if is_too_large else exclusion_of(route, Exclusion(settings))
        if reason := reason or route.intent(Executor(route)).obstacle:
            own.run()
            return Verdict(reason)
        if not self._locks:
            return self._search(route, settings)
        path, listing = self._look_up(route, target)
        self._locks, self._listing = [path], listing
        if self._takes_offer(route, listing):
            is_tuned = listing.entry and listing.entry.is_tuned
            return Verdict(reasons.BUILT_FOR_TIMING if is_tuned else reasons.LOCKED_UNTUNED)
        if listing.entry and listing.entry.profile:
            from grace.cc.profiled import under_profile

            folders = [self._session.folder] if self._session else []
            return under_profile(route, settings, path, listing, own, folders)
        return from_lock(route, settings, path, listing, own)

    def _takes_offer(self, route: Route, listing: Listing) -> bool:
        """Write the output that `grace project` has built already, if it has."""
        offer = self._session and self._session.offered(listing.key, listing.entry)
        if not offer or not offer.exists():
            return False
        if self._step.side_outputs:
            with scratch_folder() as scratch:
                if route.read_module_for_the_build(Executor(route), str(scratch))[1] is None:
                    return False
        write_atomically(Path(self._step.output), offer.read_bytes())
        shutil.copymode(offer, self._step.output)
        return True

    def _search(self, route: Route, settings: config.Settings) -> Verdict:
        if settings.strict:
            self.own.run()
            return Verdict(reasons.NO_LOCK_FILE, departs=True)
        from grace.cc.improve import improve  # its import would slow every replay

        before, after, obstacle, _ = improve(route, settings, (), self.own)
        outcome = reasons.TUNED if after < before else reasons.NO_GAIN
        return Verdict(obstacle or outcome, before, after)

    def _look_up(self, route: Route, target: str) -> tuple[Path, Listing]:
        """In the first lock file that lists the unit."""
        found = []
        for path in self._locks:
            key, file = key_of(route, target, path), self._session.lock if self._session else path
            log.debug("%s: looking in %s for %s", self._file, file, key)
            found.append((path, listing_of(route, key, path, lock.read_lock(file).values())))
            if found[-1][1].entries:
                return found[-1]
        return next((pair for pair in found if pair[1].elsewhere), found[0])

    def recover(self, error: Exception) -> Verdict:
        log.debug("%s: left untuned", self._file, exc_info=error)
        self.own.guide(())
        self.own.run()
        if isinstance(error, ToolchainError):
            message = f"left untuned: {error}" if self._locks else ""
            return Verdict(reasons.UNUSABLE_TOOLCHAIN, message=message, departs=True)
        is_worded = isinstance(error, GraceError | OSError | CommandFailed)
        message = f"left untuned: {error if is_worded else repr(error)}"
        reason = reasons.BAD_SETTINGS if isinstance(error, UsageError) else reasons.FAULT
        return Verdict(reason, message=message, departs=True)

    def finish(self) -> None:
        """Whatever the verdict, a change to the lock file may change it."""
        step, route = self._step, self._route
        for path in self._locks[:1]:
            name = route.dependency_file() if route else depfile.path_of(step)
            depfile.add_lock(step, name, path, on_one_line=bool(route and route.has_one_line_rules))
        if self._session and route and self._listing:
            compiler = Path(shutil.which(route.compiler) or route.compiler).absolute()
            located = step.replace(
                directory=str(Path.cwd()), compiler=str(compiler), environment=_environment()
            )
            entry = self._listing.entry
            served = session.Served(
                self._listing.key,
                located,
                time.monotonic() - self._start,
                route.code_of(Executor(route), step.output)[0],
                not self.own.is_plain or bool(self.own.guidance and entry and not entry.recipe),
                entry.key if entry else None,
            )
            self._session.report(served)


def _megabytes(file: Path) -> float:
    return file.stat().st_size / 2**20 if file.is_file() else 0


def _environment() -> dict[str, str]:
    """What the build gives the compiler. It may remove its temporary folder once it ends."""
    return {n: v for n, v in os.environ.items() if n != "TMPDIR" and n != session.VARIABLE}


def _verdict(service: _Service) -> Verdict:
    try:
        verdict = service.serve()
    except OwnCommandFailed:
        raise
    except Exception as error:
        verdict = service.recover(error)
    with contextlib.suppress(OSError, CommandFailed):
        service.finish()
    return verdict


def serve(step: Step, words: list[str], *, verbose: bool) -> int:
    """Returns the exit status: that of the user's own command, unless `strict` objects."""
    logs.start(verbose=verbose, warns=False)  # a build's warnings are clang's alone
    signals.raise_on_termination()
    service, status = _Service(step, words), 0
    try:
        verdict = _verdict(service)
    except OwnCommandFailed as failure:
        verdict, status = Verdict(reasons.COMPILE_FAILED), failure.status
    except KeyboardInterrupt:
        service.own.discard_output()  # or a build tool would take the untuned one for finished
        raise
    log.debug("%s: %r", step.name, verdict.reason)
    stats.count(verdict.reason, step.name, verdict.before, verdict.after)
    if verdict.departs and is_strict(step.name):
        service.own.discard_output()
        return refuse(step.name, verdict.message or verdict.reason.label, verdict.reason)
    if verdict.message:
        print(f"grace: {step.name}: {verdict.message}. {verdict.reason.advice}", file=sys.stderr)
    return status
