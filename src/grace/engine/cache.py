"""Answers that are already known, in SQLite. Many processes may share one file."""

import contextlib
import itertools
import logging
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

FORMAT = 1
FILE_NAME = f"results-{FORMAT}.sqlite"
_KEYS_PER_SELECT = 500
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

log = logging.getLogger(__name__)


class Cache:
    """With no path it remembers nothing. A cache that fails is left out, never a run's end."""

    def __init__(self, folder: Path | None, size_mb: int | None = None) -> None:
        self._path = folder / FILE_NAME if folder else None
        self._size_mb = size_mb
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        if self._path:
            with self._tolerating_faults():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._db = sqlite3.connect(self._path, timeout=30, check_same_thread=False)
                self._db.executescript(
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16000;"
                    "CREATE TABLE IF NOT EXISTS results(key BLOB UNIQUE NOT NULL, value BLOB)"
                )

    @contextlib.contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except (sqlite3.Error, OSError) as error:
                log.warning("%s: %s; going on without the cache", self._path, error)
                if self._db:
                    self._db.close()
                self._db = None
                # The shared cache starts afresh. A training run's store is the user's to repair.
                if (
                    self._path
                    and self._size_mb
                    and getattr(error, "sqlite_errorcode", 0) in _DAMAGED
                ):
                    with contextlib.suppress(OSError):
                        clear(self._path.parent)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        with self._tolerating_faults():
            remaining = iter(keys)
            while self._db and (some := list(itertools.islice(remaining, _KEYS_PER_SELECT))):
                marks = ",".join("?" * len(some))
                select = f"SELECT key, value FROM results WHERE key IN ({marks})"
                found.update(self._db.execute(select, some))
        return found

    def put(self, rows: Sequence[tuple[bytes, bytes]]) -> None:
        with self._tolerating_faults():
            if self._db and rows:
                with self._db:
                    self._db.executemany("INSERT OR REPLACE INTO results VALUES(?, ?)", rows)
                    self._keep_to_size(self._db)

    def _keep_to_size(self, db: sqlite3.Connection) -> None:
        """Drop the oldest quarter. SQLite reuses the freed pages, so the file stops growing."""
        used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, "
        used += "pragma_freelist_count, pragma_page_size"
        while self._size_mb and db.execute(used).fetchone()[0] > self._size_mb << 20:
            db.execute(
                "DELETE FROM results WHERE rowid <= (SELECT min(rowid) FROM results) * 0.75"
                " + (SELECT max(rowid) FROM results) * 0.25"
            )

    def close(self) -> None:
        with self._tolerating_faults():
            if self._db:
                self._db.close()
            self._db = None


def clear(folder: Path) -> int:
    """Delete the stored results, and return the bytes freed."""
    files = list(folder.glob("results-*.sqlite*"))
    freed = sum(file.stat().st_size for file in files)
    for file in files:
        file.unlink(missing_ok=True)
    return freed
