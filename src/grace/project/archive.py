"""The archive: the lock file as a run found it, and how that run's entries join it."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from grace import lock
from grace.cc.listing import listing_of
from grace.cc.session import Served
from grace.core.files import write_atomically
from grace.lock import UNRECORDED, Key, LockEntry
from grace.project.build import Build, untuned_entry
from grace.project.serving import route_of


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = lock.read_lock(path) if path.exists() else {}

    def entry_for(self, unit: Served, build: Build) -> LockEntry | None:
        """The one that the launcher would take, under the unit's own key."""
        key = _stored_key(unit.key, build)
        entry = listing_of(route_of(unit), key, self.path, self.entries.values()).entry
        return entry.under(unit.key) if entry else None

    def write(
        self, judged: Iterable[LockEntry], profile: bytes | None, build: Build, *, prunes: bool
    ) -> None:
        """Every step of the build and its tests gets an entry, so that one with none is new."""
        own = {key: untuned_entry(unit) for key, unit in build.units.items()}
        own |= {entry.key: entry for entry in judged}
        tuned = {link.key.source for link in build.lto_links if own[link.key].recipe}
        link = min(tuned) if len(tuned) == 1 else ""
        for key in (unit.key for unit in build.lto_compiles):
            own[key] = msgspec.structs.replace(own[key], link=link)
        # Only the build itself writes these as they ship: an image may hold its own path.
        for key, unit in build.units.items():
            is_lto = unit.route_type.is_whole_program or not unit.route_type.has_module
            if own[key].is_tuned and (is_lto or not own[key].code) and key not in build.inherited:
                own[key] = msgspec.structs.replace(own[key], code=build.reports[key].code)
        # Another tree that shares the file may have written it since.
        now = lock.read_lock(self.path) if self.path.exists() else {}
        kept = {k: e for k, e in now.items() if not prunes or k in build.used}
        for step in build.steps_of_the_tests():
            kept.setdefault(step.key, untuned_entry(step))
        for key, entry in own.items():
            kept.pop(key._replace(folders=UNRECORDED), None)
            stored = _stored_key(key, build)
            kept[stored] = entry.under(stored)
        if profile:
            write_atomically(lock.profile_path(self.path, lock.profile_digest(profile)), profile)
        if kept != now or not now:  # writing it makes a build tool rebuild everything
            lock.write_lock(self.path, kept.values())
        before, after = ({entry.profile for entry in entries.values()} for entries in (now, kept))
        for digest in filter(None, before - after):
            lock.profile_path(self.path, digest).unlink(missing_ok=True)


def _stored_key(key: Key, build: Build) -> Key:
    """Two boards may have one link command, so a link is also known by how its code is compiled."""
    if not build.units[key].route_type.is_whole_program:
        return key
    settings = sorted({unit.key[1:] for unit in build.lto_compiles})
    digest = hashlib.sha256(ascii(settings).encode()).hexdigest()[:8]
    return key._replace(folders=f"{key.folders} #{digest}")
