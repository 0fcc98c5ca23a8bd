"""Shares a build's budget among its units, on all cores.

Every unit first gets the short search of `grace cc`. Each later round gives the time that is left
to the units that promise most bytes for it, until none gains any more.
"""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from grace.building.unit import Terms
from grace.cc.session import Served
from grace.core.errors import CommandFailed, GraceError, InputError
from grace.core.yields import allot
from grace.lock import Key
from grace.project.campaign import Campaign
from grace.project.units import UnitSearch

T = TypeVar("T")
R = TypeVar("R")
_QUICK_TRIALS = 16
# Until an image fits, a round takes at most this many times the search so far.
_GROWTH = 3
_MOST_ROUNDS = 64

log = logging.getLogger(__name__)


def _on_all_cores(
    campaign: Campaign, task: str, work: Callable[[T], R], items: Sequence[T]
) -> list[R]:
    threads = ThreadPoolExecutor(campaign.tuning.settings.slots)
    try:
        futures = [threads.submit(work, item) for item in items]
        for done, future in enumerate(futures):
            campaign.progress(task, done, len(items))
            future.result()
        campaign.progress(task, len(items), len(items))
        return [future.result() for future in futures]
    except BaseException:
        campaign.tuning.interrupted.set()
        raise
    finally:
        threads.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _noting_a_fault(faults: dict[Key, InputError], key: Key) -> Iterator[None]:
    """No unit's fault ends the run."""
    try:
        yield
    except Exception as error:
        log.debug("%s: cannot be tuned", key.source, exc_info=True)
        is_worded = isinstance(error, GraceError | OSError | CommandFailed)
        faults[key] = InputError.about(key.source, error if is_worded else repr(error))


class _TimeShares:
    """Shares the time out by weight. What one unit leaves unused goes to the rest."""

    def __init__(self, deadline: float, weights: Sequence[float], slots: int) -> None:
        self._deadline = deadline
        self._slots = slots
        self._waiting = sum(weights)
        self._running: dict[int, float] = {}
        self._lock = threading.Lock()

    def take(self, weight: float) -> float:
        """The deadline of a turn that starts now."""
        with self._lock:
            now = time.monotonic()
            self._running.pop(threading.get_ident(), None)
            promised = sum(max(0, end - now) for end in self._running.values())
            left = max(0, self._deadline - now)
            share = weight / max(self._waiting, weight)
            self._waiting -= weight
            end = now + min(left, max(0, left * self._slots - promised) * share)
            self._running[threading.get_ident()] = end
            return end


class Rounds:
    """Making one loads the units. `faults` has those that cannot be tuned."""

    def __init__(
        self, campaign: Campaign, units: Sequence[Served], terms: Mapping[Key, Terms]
    ) -> None:
        self.faults: dict[Key, InputError] = {}
        self._campaign = campaign
        self._start = time.monotonic()

        def load(unit: Served) -> UnitSearch | None:
            with _noting_a_fault(self.faults, unit.key):
                return UnitSearch(campaign, unit, terms[unit.key])
            return None

        self.searches = list(filter(None, _on_all_cores(campaign, "loading", load, units)))
        self._earlier_saving = campaign.history[-1][1]
        self._note_saving()

    def run(self, deadline: float, missing_bytes: Callable[[], int]) -> None:
        """`missing_bytes` builds with the best so far, and says how far that is from fitting."""
        campaign, searches = self._campaign, self._due()
        has_budget, stops_at_fit = math.isfinite(deadline), campaign.fit is not None
        # One unit alone has its time shared out by its stages.
        wants_first_pass = stops_at_fit or (has_budget and len(searches) > 1)
        fresh = [search for search in searches if wants_first_pass and not search.was_searched]
        least_s = _QUICK_TRIALS * sum(search.trial_s for search in searches)
        for number in range(_MOST_ROUNDS):
            now, end = time.monotonic(), deadline
            if stops_at_fit or (number and not has_budget):
                if not (campaign.needs_every_byte and missing_bytes()):
                    return
                end = min(end, now + _GROWTH * max(now - self._start, least_s))
            if fresh and not number:
                self._first_pass(fresh, end)
            elif not self._round(searches, end, is_quick=False):
                break
        if has_budget and (unsettled := [s for s in searches if not s.is_settled]):
            more = allot([search.prospect() for search in unsettled], campaign.core_seconds)
            pairs = zip((search.prospect() for search in unsettled), more, strict=True)
            campaign.prospects.append(sum(c.saving(seconds - c.overhead) for c, seconds in pairs))

    def _due(self) -> list[UnitSearch]:
        """A search like the last one would only add to the diff of an edit, or repeat itself."""
        campaign, searches = self._campaign, self.searches
        is_edited = any(search.is_edited for search in searches)
        if campaign.needs_every_byte or (campaign.deadline and not is_edited):
            return searches
        return [search for search in searches if not search.was_searched_alike]

    def _first_pass(self, searches: Sequence[UnitSearch], end: float) -> None:
        """A short search may end well within its share, which leaves time for those with none."""
        while searches and self._round(searches, end, is_quick=True):
            searches = [s for s in searches if not (s.turns or s.is_settled)]

    def _round(self, searches: Sequence[UnitSearch], end: float, *, is_quick: bool) -> bool:
        """Whether any unit had a turn."""
        slots = self._campaign.tuning.settings.slots
        searches = [s for s in searches if not s.is_settled and s.served.key not in self.faults]
        core_s = (end - time.monotonic()) * min(slots, max(1, len(searches)))
        is_ample = core_s >= sum(_QUICK_TRIALS * search.trial_s for search in searches)
        if math.isinf(end) or (is_quick and is_ample):
            turns = {search: search.trial_s for search in searches}
            shares = None
        else:
            seconds = allot([search.prospect() for search in searches], core_s)
            turns = {search: s for search, s in zip(searches, seconds, strict=True) if s}
            shares = _TimeShares(end, list(turns.values()), min(slots, len(turns)))
            for search in searches:
                search.was_cut_short |= search not in turns and not search.turns

        def take_turn(search: UnitSearch) -> None:
            with _noting_a_fault(self.faults, search.served.key):
                search.take_turn(shares.take(turns[search]) if shares else end, is_quick=is_quick)
            self._note_saving()

        task = "first pass" if is_quick else "tuning"
        _on_all_cores(self._campaign, task, take_turn, sorted(turns, key=lambda s: -turns[s]))
        return bool(turns)

    def _note_saving(self) -> None:
        saving = self._earlier_saving + sum(search.saving for search in self.searches)
        self._campaign.history.append((round(time.monotonic() - self._campaign.start, 1), saving))
