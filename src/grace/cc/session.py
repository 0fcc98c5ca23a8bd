"""How `grace project` and the launchers in its build talk: through files in GRACE_SESSION."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from grace import routes
from grace.cc import wanted
from grace.core.files import write_atomically
from grace.lock import Key
from grace.routes.route import Route
from grace.routes.step import Step

VARIABLE = wanted.SESSION


class Served(NamedTuple):
    """One step that a launcher saw. `code` digests the output that it left."""

    key: Key
    step: Step
    seconds: float
    code: str

    @property
    def route_type(self) -> type[Route]:
        return routes.find(self.step.route)

    @property
    def output(self) -> Path:
        return Path(self.step.locate(self.step.output))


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

    def links(self) -> dict[Path, list[str]]:
        """Every link so far: its output, and its flags."""
        log = self.folder / wanted.LINK_LOG
        rows = map(json.loads, log.read_bytes().splitlines() if log.exists() else [])
        return {Path(output): flags for output, flags in rows}

    def offered(self, key: Key, code: str) -> Path:
        """Where `project` may leave a finished object, to spare the launcher from building it."""
        return self.folder / f"{hashlib.sha256(ascii((*key, code)).encode()).hexdigest()}.o"

    def withdraw_offers(self) -> None:
        for path in self.folder.glob("*.o"):
            path.unlink()

    def report(self, served: Served) -> None:
        row = json.dumps([served.key, vars(served.step), served.seconds, served.code])
        write_atomically(self.folder / f"{os.urandom(16).hex()}.json", row.encode())

    def collect(self) -> list[Served]:
        """The reports since the last call, in an order that `make -j` cannot change."""
        rows: list[Any] = []
        for path in self.folder.glob("*.json"):
            rows.append(json.loads(path.read_bytes()))
            path.unlink()
        found = (Served(Key(*key), Step(**step), *rest) for key, step, *rest in rows)
        return sorted(found, key=lambda served: (served.key, served.output))


def current() -> Session | None:
    folder = os.environ.get(VARIABLE)
    return Session(Path(folder)) if folder and Path(folder).is_dir() else None
