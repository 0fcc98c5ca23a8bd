"""Builds a unit whose lock entry has a profile. Without that very file, it gets clang's own."""

from collections.abc import Sequence
from pathlib import Path

from grace import lock
from grace.building.builder import Executor
from grace.cc.listing import Listing
from grace.cc.locked import cause_of_change, from_lock
from grace.cc.own_command import OwnCommand, OwnCommandFailed
from grace.cc.verdict import Verdict
from grace.config import Settings
from grace.core import reasons
from grace.core.reasons import Reason
from grace.lock import LockEntry
from grace.routes.profile import reading_flags
from grace.routes.route import Route


def under_profile(
    route: Route,
    settings: Settings,
    path: Path,
    listing: Listing,
    own: OwnCommand,
    other_folders: Sequence[Path],
) -> Verdict:
    """The profile lies beside the lock file `path`, or else in one of the `other_folders`."""
    entry = listing.entry
    assert entry
    lock.check_profile_options(path, entry)
    reading = (entry.profile, entry.profile_options)
    alike = [
        other for other in listing.entries if (other.profile, other.profile_options) == reading
    ]
    listing = listing._replace(entries=alike)
    found = _profile_file(route, entry, path, other_folders)
    if isinstance(found, Reason):
        return _untuned(own, found)
    if route.is_whole_program:  # its compiles have read the profile
        return from_lock(route, settings, path, listing, own)
    flags = reading_flags(str(found), entry.profile_options)
    route = route.with_flags(flags)
    own.guide(flags)
    try:
        verdict = from_lock(route, settings, path, listing, own)
    except OwnCommandFailed:
        return _untuned(own, reasons.FAILS_WITH_PROFILE, quietly=True)
    codes = route.code_of(Executor(route), route.step.output)
    # An entry that is still on trial has no code yet.
    if any(not entry.code or entry.code in codes for entry in listing.entries):
        is_alone = verdict.reason == reasons.LOCKED_UNTUNED
        return Verdict(reasons.REPLAYED_FOR_SPEED) if is_alone else verdict
    return _departed(route, listing, own, verdict)


def _profile_file(
    route: Route, entry: LockEntry, path: Path, other_folders: Sequence[Path]
) -> Path | Reason:
    beside = lock.profile_path(path, entry.profile)
    file = next(filter(Path.is_file, [*(f / beside.name for f in other_folders), beside]), None)
    if not file:
        return reasons.NO_PROFILE.about(beside.name)
    if lock.profile_digest(file.read_bytes()) != entry.profile:
        return reasons.OTHER_PROFILE.about(beside.name)
    if entry.llvm.partition(".")[0] != str(route.toolchain.major):
        return reasons.PROFILE_OF_OTHER_LLVM.about(entry.llvm)
    return file


def _departed(route: Route, listing: Listing, own: OwnCommand, verdict: Verdict) -> Verdict:
    """The output is not the locked one, so see how much of the profile still fits."""
    from grace.building.coverage import coverage_of  # its import would slow every replay

    entry, coverage = listing.entries[0], coverage_of(route)
    if coverage.has_named_sections:
        return _untuned(own, reasons.PROFILE_MOVES_CODE)
    if (stale := coverage.unknown - entry.unprofiled) > 0:
        reason = reasons.STALE_PROFILE.about(stale, coverage.functions)
    else:
        reason = verdict.reason if verdict.departs else cause_of_change(route, listing, entry, 0)
    return Verdict(reason, message=verdict.message, departs=True)


def _untuned(own: OwnCommand, reason: Reason, *, quietly: bool = False) -> Verdict:
    own.guide(())
    own.run(quietly=quietly)
    return Verdict(reason, message=f"left untuned: {reason}", departs=True)
