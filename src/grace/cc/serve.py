"""Serves one tunable compile. Whatever goes wrong in here, the build gets clang's own object."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import cast

from grace import config, lock
from grace.cc import depfile, session, stats
from grace.cc.command import Compile
from grace.cc.compiler import identify
from grace.cc.launcher import cannot_run
from grace.cc.replay import replay, replay_link
from grace.core.commands import CommandFailed
from grace.core.errors import GraceError, ToolchainError, UsageError
from grace.core.files import write_atomically
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.toolchain.clang import NO_PASSES, Unit
from grace.toolchain.linking import route_type
from grace.toolchain.objects import code_digest
from grace.toolchain.route import Route


class _ClangFailed(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class _Job:
    def __init__(self, compile_: Compile) -> None:
        self._compile = compile_
        self._source = Path(compile_.source)
        self._output = Path(compile_.output)
        self.is_plain = False

    def run_clang(self, *more: str) -> None:
        """The user's own command: its warnings, exit status and dependency file are the build's."""
        words = [*self._compile.words, *more]
        try:
            status = subprocess.run(words, close_fds=False).returncode
        except OSError as error:
            status = cannot_run(words[0], error)
        if status:
            raise _ClangFailed(status if status > 0 else 128 - status)
        self.is_plain = True

    def serve(self) -> tuple[str, int, int]:
        """Returns what to count: the event, and the bytes before and after."""
        start = time.monotonic()
        compile_ = self._compile
        kind = cast(lock.Kind, compile_.kind)
        settings = config.load({}, self._source.resolve().parent)
        if settings.excludes(self._source):
            self.run_clang()
            return stats.EXCLUDED_LTO if kind == "prelink" else "excluded by the settings", 0, 0
        toolchain, target = identify(compile_.compiler, compile_.flags)
        way = route_type(kind)
        route = way(toolchain, Unit(compile_.source, compile_.flags), compile_.compiler)
        path = lock.locate(self._source)
        if path is None:
            self.run_clang()
            before, after = self._improve(route, settings, None)
            return stats.TUNED if after < before else "nothing beat clang", before, after
        if kind == "link":
            key = lock.link_key(compile_.output, target, compile_.flags)
        else:
            key = lock.key_of(path, self._source, target, compile_.flags)
        project = session.current()
        entries = lock.read_lock(project.lock if project else path)
        entry = entries.get(key)
        offer = project.offered(key, entry.code if entry else "") if project else None
        if offer and offer.exists() and not compile_.side_outputs:
            write_atomically(self._output, offer.read_bytes())
            result = "built for a timing", 0, 0
        else:
            result = self._from_lock(route, settings, path, entry)
        depfile.add_lock(compile_, path)
        if project:
            code = code_digest(self._output.read_bytes())
            compiler = shutil.which(compile_.compiler) or compile_.compiler
            where = (str(Path.cwd()), compiler, compile_.source, compile_.output)
            seconds = time.monotonic() - start
            project.report(session.Served(key, *where, compile_.flags, seconds, code, kind))
        return result

    def _from_lock(
        self, route: Route, settings: config.Settings, path: Path, entry: lock.Entry | None
    ) -> tuple[str, int, int]:
        if not entry or not entry.recipe or entry.kind != self._compile.kind:
            self.run_clang()
            return "locked to clang's own object" if entry else "not in the lock file", 0, 0
        lock.check_recipe(path, entry, settings.max_sequence_length)
        is_same_llvm = entry.llvm == route.toolchain.version
        digest = "" if entry.kind == "link" else lock.source_digest(self._source)
        is_unedited = entry.source_sha256 == digest
        if entry.kind == "prelink":
            self.run_clang(*(NO_PASSES if is_same_llvm and is_unedited else ()))
            return "compiled for a tuned link", 0, 0
        if is_same_llvm and is_unedited and self._replay(route, entry, entry.recipe):
            if entry.kind == "runtime":
                return "replayed for speed", 0, 0
            return stats.REPLAYED, entry.baseline, entry.tuned
        if not self.is_plain:
            self.run_clang()
        before, after = self._improve(route, settings, entry)
        if not is_same_llvm:
            self.report(f"locked with LLVM {entry.llvm}, built with {route.toolchain.version}")
            return "replayed with another LLVM", before, after
        if not is_unedited or entry.kind != "size":
            return "replayed on an edited source", before, after
        if after != entry.tuned and code_digest(self._output.read_bytes()) != entry.code:
            self.report(f"{after} bytes, where {path.name} records {entry.tuned}")
            return "replayed to another size", before, after
        return stats.REPLAYED, before, after

    def _replay(self, route: Route, entry: lock.Entry, recipe: Recipe) -> bool:
        with scratch_folder() as scratch:
            if entry.kind != "link":
                return replay(self._compile, route, entry, recipe, scratch)
            self.run_clang()
            return replay_link(route, entry, recipe, scratch)

    def _improve(
        self, route: Route, settings: config.Settings, entry: lock.Entry | None
    ) -> tuple[int, int]:
        import logging

        from grace.cc.improve import improve, reapply

        logging.getLogger("grace").addHandler(logging.NullHandler())  # warnings are clang's alone
        plain = self._output.stat()
        locked, code = (entry.recipe, entry.code) if entry else (None, "")
        try:
            with scratch_folder() as scratch:
                if locked and self._compile.kind == "runtime":
                    reapply(route, self._output, settings, locked, scratch)
                    return 0, 0
                return improve(route, self._output, settings, locked, scratch, code)
        finally:
            self.is_plain = self._output.exists() and os.path.samestat(plain, self._output.stat())

    def report(self, message: object) -> None:
        print(f"grace: {self._source}: {message}", file=sys.stderr)


def serve(compile_: Compile) -> int:
    job = _Job(compile_)
    try:
        try:
            stats.count(*job.serve())
        except _ClangFailed:
            raise
        except Exception as error:
            if not job.is_plain:
                job.run_clang()
            if isinstance(error, ToolchainError):
                stats.count("unusable toolchain (see grace doctor)")
            else:
                stats.count(
                    "bad settings or lock file" if isinstance(error, UsageError) else "fault"
                )
                cause = (
                    error
                    if isinstance(error, GraceError | OSError | CommandFailed)
                    else repr(error)
                )
                job.report(f"left untuned: {cause}")
    except _ClangFailed as failure:
        stats.count("compile failed")
        return failure.status
    return 0
