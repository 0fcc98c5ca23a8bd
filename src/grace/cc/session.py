"""How `project` or `advise` and the launchers in its build talk: through files in GRACE_SESSION."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from grace import routes
from grace.cc import wanted
from grace.core.files import write_atomically
from grace.lock import Key, LockEntry
from grace.routes.route import Route
from grace.routes.step import Step

VARIABLE = wanted.SESSION


class Served(NamedTuple):
    """One step that a launcher saw. `code` digests the output that it left.

    It `is_tuned` if that is not the compiler's own. `listed` is the key of its entry, if any.
    """

    key: Key
    step: Step
    seconds: float
    code: str
    is_tuned: bool
    listed: Key | None

    @property
    def route_type(self) -> type[Route]:
        return routes.find(self.step.route)

    @property
    def output(self) -> Path:
        return Path(self.step.locate(self.step.output))


class Written(NamedTuple):
    """A command of clang that a launcher saw, be it tunable or not."""

    is_link: bool
    compiler: str
    flags: list[str]


class Session(NamedTuple):
    folder: Path

    @property
    def lock(self) -> Path:
        """Stands in for the real lock file, which is written only once the tests have passed."""
        return self.folder / "trial.lock"

    @property
    def stats(self) -> Path:
        return self.folder / "stats.log"

    @property
    def log(self) -> Path:
        """The launchers' GRACE_LOG, which `project` passes on to its own."""
        return self.folder / "launchers.log"

    def ask_for(self, *kinds: str) -> None:
        for kind in kinds:
            (self.folder / f"{kind}{wanted.MARK}").touch()

    @contextlib.contextmanager
    def passing_through(self) -> Iterator[None]:
        """Meanwhile, the launchers tune nothing."""
        self.ask_for(wanted.PLAIN)
        try:
            yield
        finally:
            (self.folder / f"{wanted.PLAIN}{wanted.MARK}").unlink()

    @contextlib.contextmanager
    def adding(self, compile_flags: Sequence[str], link_flags: Sequence[str]) -> Iterator[None]:
        """Meanwhile, commands get these flags besides those that they were getting."""
        path = self.folder / wanted.ADDED_FLAGS
        compiling, linking = json.loads(path.read_bytes()) if path.exists() else ([], [])
        self.add_flags([*compiling, *compile_flags], [*linking, *link_flags])
        try:
            yield
        finally:
            self.add_flags(compiling, linking)

    def add_flags(self, compile_flags: Sequence[str], link_flags: Sequence[str]) -> None:
        text = json.dumps([compile_flags, link_flags])
        write_atomically(self.folder / wanted.ADDED_FLAGS, text.encode())

    def _take(self, name: str) -> list[Any]:
        log = self.folder / name
        lines = log.read_bytes().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return list(map(json.loads, lines))

    def outputs(self) -> dict[Path, Written]:
        """Since the last call."""
        return {Path(output): Written(*rest) for output, *rest in self._take(wanted.OUTPUT_LOG)}

    def overflows(self) -> dict[Path, int]:
        """For each link since the last call, the bytes that did not fit."""
        return {Path(image): count for image, count in self._take(wanted.OVERFLOW_LOG)}

    def offered(self, key: Key, entry: LockEntry | None) -> Path:
        """Where `project` may leave a finished output, to spare the launcher from building it."""
        code = (entry.code or entry.profile + "".join(entry.profile_options)) if entry else ""
        return self.folder / f"{hashlib.sha256(ascii((*key, code)).encode()).hexdigest()}.o"

    def withdraw_offers(self) -> None:
        for path in self.folder.glob("*.o"):
            path.unlink()

    def report(self, served: Served) -> None:
        row = json.dumps([served.key, vars(served.step), *served[2:]])
        write_atomically(self.folder / f"{os.urandom(16).hex()}.served", row.encode())

    def collect(self) -> list[Served]:
        """The reports since the last call, in an order that `make -j` cannot change."""
        rows: list[Any] = []
        for path in self.folder.glob("*.served"):
            rows.append(json.loads(path.read_bytes()))
            path.unlink()
        found = (
            Served(Key(*key), Step(**step), seconds, code, is_tuned, listed and Key(*listed))
            for key, step, seconds, code, is_tuned, listed in rows
        )
        return sorted(found, key=lambda served: (served.key, served.output))


def current() -> Session | None:
    return Session(Path(folder)) if (folder := wanted.session_folder()) else None
