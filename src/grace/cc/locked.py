"""Builds a unit as its lock file says, or as near to that as it still can be."""

from pathlib import Path

from grace import lock
from grace.building.builder import Executor
from grace.cc import stats
from grace.cc.deferral import compile_for_link
from grace.cc.listing import Listing
from grace.cc.own_command import OwnCommand
from grace.cc.replay import replay
from grace.cc.verdict import Verdict
from grace.config import Settings
from grace.core import reasons
from grace.core.reasons import Reason
from grace.lock import LockEntry
from grace.routes.route import Route

# An edit that leaves less than this share of the locked gain gets a message.
_KEPT_GAIN = 0.5
_MOST_REPLAYS = 3


def from_lock(
    route: Route, settings: Settings, path: Path, listing: Listing, own: OwnCommand
) -> Verdict:
    entries = [entry for entry in listing.entries if entry.recipe]
    for listed in entries:
        lock.check_recipe(path, listed, settings.max_sequence_length)
    entry = listing.entry
    if entry and not route.has_module:
        compile_for_link(route, entry, own)
        if entry.link:  # the link's own verdict will take the place of this one
            stats.count(reasons.LINK_NOT_SEEN, str(path.parent / entry.link), calls=0)
        return Verdict(reasons.COMPILED_FOR_LINK)
    if not entry or not entry.recipe:
        own.run()
        return Verdict(reasons.LOCKED_UNTUNED) if entry else _unlisted(route, listing)
    now = (route.toolchain.version, route.source_digest())
    hopeful = [entry for entry in entries if (entry.llvm, entry.source_sha256) == now]
    if hopeful and (replayed := replay(route, hopeful[:_MOST_REPLAYS], settings, own)):
        return _as_recorded(route, replayed)
    from grace.cc.improve import improve  # its import would slow every replay

    before, after, obstacle, entry = improve(route, settings, listing.entries, own)
    if not entry or not entry.recipe:
        return Verdict(reasons.LOCKED_UNTUNED)
    if obstacle:
        return Verdict(obstacle, message=f"left untuned: {obstacle}", departs=True)
    if entry.code in route.code_of(Executor(route), route.step.output):
        return _as_recorded(route, entry)
    cause = cause_of_change(route, listing, entry, after)
    message = ""
    if cause == reasons.OTHER_LLVM:
        message = f"locked with LLVM {entry.llvm}, built with {route.toolchain.version}"
    elif before and before - after < _KEPT_GAIN * (entry.baseline - entry.tuned):
        lost = "the gain is lost" if own.is_plain else "most of the gain is lost"
        message = f"{after} bytes, where {path.name} records {entry.tuned}; {lost} ({cause})"
    return Verdict(reasons.RECIPE_DROPPED if own.is_plain else cause, before, after, message, True)


def _unlisted(route: Route, listing: Listing) -> Verdict:
    if not route.has_module:  # its link has the verdict that counts
        return Verdict(reasons.LTO_COMPILE)
    if not listing.elsewhere:
        return Verdict(reasons.NOT_LOCKED, departs=True)
    reason = reasons.LOCKED_OTHERWISE.about(listing.other_configuration)
    return Verdict(reason, message=f"left untuned: {reason}", departs=True)


def _as_recorded(route: Route, entry: LockEntry) -> Verdict:
    if not route.step.is_for_size:
        return Verdict(reasons.REPLAYED_FOR_SPEED)
    return Verdict(reasons.REPLAYED, entry.baseline, entry.tuned)


def cause_of_change(route: Route, listing: Listing, entry: LockEntry, cost: int) -> Reason:
    """Why the recipe gives other code. No digest shows an edit to a header or a link's input."""
    if entry.llvm != route.toolchain.version:
        return reasons.OTHER_LLVM
    if entry.source_sha256 != route.source_digest() or route.is_whole_program:
        return reasons.EDITED_SOURCE
    if entry.flags != listing.key.flags:
        return reasons.OTHER_FLAGS
    return reasons.OTHER_SIZE if cost and cost != entry.tuned else reasons.EDITED_SOURCE
