"""A listing: what a lock file holds for one unit, under its own key or the nearest.

Macros, debug information and header folders may differ, since they change from build to build and
often leave the code alone. Any other flag makes another configuration.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from grace.lock import Key, LockEntry
from grace.routes.route import Route

_MAY_DIFFER = re.compile(
    r"-[DU].*|-g.*|-f(no-)?(standalone-debug|debug-.*)|-Wp,-[DU].*|-(include|imacros).*",
    re.DOTALL,
)
_MOST_TRIED = 3


class Listing(NamedTuple):
    """The `entries` are equally near. `elsewhere` has the unit tuned in another configuration."""

    key: Key
    entries: list[LockEntry]
    elsewhere: LockEntry | None

    @property
    def entry(self) -> LockEntry | None:
        return self.entries[0] if self.entries else None

    @property
    def other_configuration(self) -> str:
        """How that of `elsewhere` differs, in words."""
        assert self.elsewhere
        own, other = (
            {f"--target={key.target}", *_fixed(key)} for key in (self.key, self.elsewhere.key)
        )
        return " ".join(sorted(other - own)) or f"builds without {' '.join(sorted(own - other))}"


def key_of(route: Route, target: str, lock: Path) -> Key:
    name, flags = route.identity(str(lock.parent))
    return Key.of(name, target, flags, route.folders(str(lock.parent)))


def listing_of(route: Route, key: Key, lock: Path, entries: Iterable[LockEntry]) -> Listing:
    digest = route.source_digest()
    own = _of_the_source(
        route, key, lock, digest, [e for e in entries if e.kind == route.lock_kind]
    )
    alike = [e for e in own if e.target == key.target and _fixed(e.key) == _fixed(key)]
    distances = {entry.key: _distance(entry.key, key) for entry in alike}
    least = min(distances.values(), default=0)
    nearest = [entry for entry in alike if distances[entry.key] == least]
    nearest.sort(key=lambda e: (e.source_sha256 != digest, not e.is_tuned, e.tuned - e.baseline))
    tuned = (entry for entry in own if entry.is_tuned and not alike)
    elsewhere = min(tuned, key=lambda entry: _distance(entry.key, key), default=None)
    return Listing(key, nearest if route.is_whole_program else nearest[:_MOST_TRIED], elsewhere)


def _of_the_source(
    route: Route, key: Key, lock: Path, digest: str, entries: list[LockEntry]
) -> list[LockEntry]:
    """Those under its name. Failing that, it is the same file by another path, or a copy of it."""
    if (named := [entry for entry in entries if entry.source == key.source]) or not digest:
        return named
    real = os.path.realpath(route.step.locate(route.step.name))
    names = (Path(key.source).name, Path(real).name)
    return [
        entry
        for entry in entries
        if entry.source.rpartition("/")[2] in names
        and (entry.source_sha256 == digest or os.path.realpath(lock.parent / entry.source) == real)
    ]


def _flags(key: Key) -> list[str]:
    """A value with a space in it stays with its flag."""
    return re.findall(r'(?! )(?:"[^"]*"|(?! -).)+', key.flags, re.DOTALL)


def _fixed(key: Key) -> list[str]:
    return [flag for flag in _flags(key) if not _MAY_DIFFER.fullmatch(flag)]


def _traits(key: Key) -> set[str]:
    """A macro with another value is nearer than another macro, and likewise for folders."""
    flags, folders = _flags(key), key.folders.split()
    parts = (part for folder in folders for part in folder.split("/"))
    return {*flags, *(f"{flag.partition('=')[0]} " for flag in flags), *folders, *parts}


def _distance(one: Key, other: Key) -> int:
    return len(_traits(one) ^ _traits(other)) + (one[1:] != other[1:])
