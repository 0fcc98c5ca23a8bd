"""How `grace project` and the launchers in its build talk: through files in GRACE_SESSION."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from grace.cc import wanted
from grace.core.files import write_atomically
from grace.lock import Key, Kind

VARIABLE = wanted.SESSION


class Served(NamedTuple):
    """One compile that a launcher saw. `code` digests the object that it left."""

    key: Key
    directory: str
    compiler: str
    source: str
    output: str
    flags: tuple[str, ...]
    seconds: float
    code: str
    kind: Kind = "size"


class Session(NamedTuple):
    folder: Path

    @property
    def lock(self) -> Path:
        """Stands in for the real lock file, which is written only once the tests have passed."""
        return self.folder / "trial.lock"

    @property
    def stats(self) -> Path:
        return self.folder / "stats.log"

    def ask_for(self, *kinds: Kind) -> None:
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
        write_atomically(self.folder / f"{uuid.uuid4().hex}.json", json.dumps(served).encode())

    def collect(self) -> list[Served]:
        """The reports since the last call, in an order that `make -j` cannot change."""
        rows: list[Any] = []
        for path in self.folder.glob("*.json"):
            rows.append(json.loads(path.read_bytes()))
            path.unlink()
        found = [Served(*row)._replace(key=Key(*row[0]), flags=tuple(row[5])) for row in rows]
        return sorted(found)


def current() -> Session | None:
    folder = os.environ.get(VARIABLE)
    return Session(Path(folder)) if folder and Path(folder).is_dir() else None
