"""Tunes a build for run time: tries its profile, then races each hot unit's candidates in turn."""

import functools
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from grace.core import reasons
from grace.core.errors import InputError
from grace.core.speedup import Speedup
from grace.core.trial import Stop
from grace.driver.result import Result
from grace.evaluators.clock import Misbehaved, Workload
from grace.gates import significance
from grace.gates.prototype import Testbed
from grace.gates.significance import Proof
from grace.lock import Key
from grace.project import heat
from grace.project.campaign import Campaign, Harvest
from grace.project.footings import Footings
from grace.project.layouts import Layouts
from grace.project.outcome import Speed
from grace.project.speed_records import SpeedRecords
from grace.project.standings import Standings
from grace.project.survey import ProfileSurvey, survey

# Of the time that is left.
_PROBING_SHARE, _LAYOUT_SHARE, _DUEL_SHARE = 0.25, 0.1, 0.04
_DUEL_PAIRS, _DUEL_S = 24, 30
# A unit's winner must lead by this on fresh runs, for the next unit to build on it.
_LEAD = 1.005
_RESERVED_BUILDS, _BUILDS_FOR_OPTIONS = 3, 2

log = logging.getLogger(__name__)


class _SpeedCampaign:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._timing = timing = campaign.timing()
        self._clock = timing.clock
        self._standings = Standings(campaign, timing)
        self._results: dict[Key, Result] = {}
        self._untuned_bytes = timing.snapshots.flash()
        for served in campaign.build.compiles:  # going back to it is half the work of a candidate
            campaign.build.offer(served.key, None, served.output)
        most_s = _LAYOUT_SHARE * self._seconds_left
        self._layouts = Layouts(campaign.build, timing.snapshots, campaign.scratch, most_s)
        self._footings = Footings(
            campaign.build, timing, self._standings, self._layouts, self._duel
        )

    @property
    def _seconds_left(self) -> float:
        return self._campaign.stop.deadline - time.monotonic()

    def run(self) -> Harvest:
        campaign, standings = self._campaign, self._standings
        campaign.progress("profiling", 0, 1)
        found = survey(campaign, standings)
        self._try_profile(found)
        campaign.progress("profiling", 1, 1)
        self._search_all(self._heat(found), found)
        campaign.progress("confirming", 0, 1)
        proof, over_profile = self._prove()
        if proof.objection:
            standings.kept = {}
        # An offer brings no side files. A tuned unit gets its own when it is built from the lock.
        for key in campaign.build.units:
            campaign.build.withdraw(key, None)
        self._install()
        campaign.build.withdraw_offers()
        entries, records = SpeedRecords(campaign, standings, self._results, proof).all(
            self._clock.nanoseconds
        )
        flash = (self._untuned_bytes, self._timing.snapshots.flash())
        speed = Speed(
            over_profile=None if proof.objection else over_profile,
            flash=flash if all(flash) else None,
            hot_functions=found.hot_functions,
            layouts=len(self._layouts),
            objection=proof.objection.id if proof.objection else None,
            unproven=proof.speedup if proof.objection else None,
        )
        is_profiled = any(entry.profile for entry in entries)
        speedup = None if proof.objection else proof.speedup
        return Harvest(
            entries, records, speedup, speed=speed, profile=found.profile if is_profiled else None
        )

    def _install(self, *, afresh: bool = False) -> None:
        """Make the tree hold the winners so far."""
        self._timing.snapshots.restore()
        build = self._campaign.build
        build.site.discard_links()
        built = build.install(self._standings.kept.values(), also=build.units if afresh else ())
        if built.status != 0:
            raise InputError(f"a later build {built.describe()}")
        self._timing.snapshots.take()

    def _duel(self, rival: Callable[[], Workload]) -> Speedup | None:
        """A short comparison with the clock's baseline, which steers the search and is no claim."""
        try:
            workload = rival()
            stop = Stop(time.monotonic() + min(_DUEL_S, _DUEL_SHARE * self._seconds_left))
            speedup = self._clock.compare(workload, stop, _DUEL_PAIRS)
        except Misbehaved:
            return None
        log.debug("a duel: %s", speedup)
        return None if speedup.slows_a_workload else speedup

    def _try_profile(self, found: ProfileSurvey) -> None:
        if not (found.entries and self._footings.try_alone(found.entries)):
            self._install(afresh=True)
            return
        is_affordable = _BUILDS_FOR_OPTIONS * self._campaign.build.site.seconds < self._seconds_left
        if found.with_options != found.entries and is_affordable:
            self._footings.try_with_options(found.with_options)

    def _heat(self, found: ProfileSurvey) -> dict[Key, float]:
        """The units to search, each with its share of the time. Links come last."""
        campaign, build = self._campaign, self._campaign.build
        compiles = [unit.key for unit in build.compiles if unit.key not in campaign.suspects]
        links = [unit for unit in build.lto_links if unit.key not in campaign.suspects]
        if campaign.gauge:
            named = campaign.gauge.path.resolve()
            links = [unit for unit in links if unit.output.resolve() == named] or links
        if not found.coverages:
            return self._probed(compiles) | {unit.key: 1 / len(links) for unit in links}
        work = {key: coverage.total_work for key, coverage in found.coverages.items()}
        linked = sum(work.get(unit.key, 0) for unit in build.lto_compiles)
        work = {key: work.get(key, 0) for key in compiles}
        shares = heat.hottest(work | {unit.key: linked // len(links) for unit in links})
        return dict(sorted(shares.items(), key=lambda item: item[0] not in work))

    def _probed(self, keys: list[Key]) -> dict[Key, float]:
        self._campaign.progress("finding the hot units", 0, 1)
        with ThreadPoolExecutor(self._campaign.tuning.settings.slots) as threads:
            units = zip(keys, threads.map(self._standings.load, keys), strict=True)
            tunable = [key for key, unit in units if unit and not unit.obstacle]
        stop = Stop(time.monotonic() + _PROBING_SHARE * self._seconds_left)
        return heat.probed(self._standings, tunable, self._clock, stop)

    def _search_all(self, shares: dict[Key, float], found: ProfileSurvey) -> None:
        campaign, site, clock = self._campaign, self._campaign.build.site, self._clock
        stop = clock.leaving_time_to_compare(campaign.stop)
        if self._footings.floor and not self._footings.is_clearly_faster:
            stop = clock.leaving_time_to_compare(stop)  # for a second close comparison
        reserve = _RESERVED_BUILDS * site.seconds + site.check_seconds + self._layouts.seconds
        end, hot = stop.deadline - reserve, list(shares)
        for done, key in enumerate(hot):
            campaign.progress("racing the hot units", done, len(hot))
            if (now := time.monotonic()) < end:
                share = shares[key] / sum(shares[other] for other in hot[done:])
                if key in self._standings.kept and len(found.entries) > 1:
                    self._try_without_profile(key)
                self._search(key, now + (end - now) * share)

    def _try_without_profile(self, key: Key) -> None:
        standings = self._standings
        others = {other: entry for other, entry in standings.kept.items() if other != key}
        without = standings.build(others)
        if (speedup := self._duel(without.workload)) and speedup.low > 1 and not without.test():
            standings.kept, self._clock.baseline = others, without.workload()

    def _search(self, key: Key, deadline: float) -> None:
        campaign, standings = self._campaign, self._standings
        served = campaign.build.units[key]
        if served.route_type.is_whole_program:
            self._install()
        if not (unit := standings.load(key)):
            return
        testbed = Testbed(
            self._clock,
            functools.partial(standings.build_with, [key]),
            functools.partial(standings.build_with_draft, key),
        )
        locked = campaign.archive.entry_for(served, campaign.build)
        duel_s = min(
            _DUEL_S, _DUEL_SHARE * self._seconds_left, 3 * _DUEL_PAIRS * self._clock.seconds
        )
        result = self._results[key] = campaign.tuning.search(
            unit, deadline - duel_s, testbed, incumbent=locked.recipe if locked else None
        )
        for winner in result.confirmed:
            prototype = result.prototypes[winner.recipe]
            if (speedup := self._duel(prototype.workload)) and speedup.ratio > _LEAD:
                standings.kept[key] = standings.entry(key, winner.recipe)
                self._clock.baseline = prototype.workload()  # the next unit has to add to this one
                return
            if time.monotonic() > deadline:
                return

    def _prove(self) -> tuple[Proof, Speedup | None]:
        """Time the winners together, replayed as they ship, against the untuned build.

        The second value is their speed-up over the profile alone.
        """
        standings, floor, alone = self._standings, self._footings.floor, self._footings.alone
        tuned = None if floor and standings.kept == floor.entries else self._replayed()
        over_floor = None
        if tuned and floor:
            share = 0.7 if self._footings.is_clearly_faster else 0.4
            over_floor, objection = self._judge(tuned, floor.in_layouts, share)
            tuned = None if objection else tuned
        if floor and not tuned:
            standings.kept, tuned, over_floor = dict(floor.entries), floor.in_layouts, None
        if not tuned:
            return Proof(None, reasons.NOT_PROVEN), None
        over_profile = over_floor
        if alone and floor is not alone:
            over_profile = self._judge(tuned, alone.in_layouts, 0.3).speedup
            if over_profile and over_profile.high < 1:  # the duel was too short to show it
                standings.kept, tuned, over_profile = dict(alone.entries), alone.in_layouts, None
        return self._judge(tuned, self._layouts.first, 1), over_profile

    def _judge(self, tuned: Workload, baseline: Workload, share_of_the_time: float) -> Proof:
        self._clock.baseline = baseline
        stop = self._campaign.stop.until(time.monotonic() + share_of_the_time * self._seconds_left)
        return significance.judge_workload(self._clock, tuned, stop)

    def _replayed(self) -> Workload | None:
        """The recipes are replayed for real, and must come out as they were tested."""
        build, kept = self._campaign.build, self._standings.kept
        searched = {key: entry for key, entry in kept.items() if entry.recipe}
        for key, entry in searched.items():
            build.withdraw(key, entry)
        if not kept:
            return None
        try:
            self._standings.build(kept, also=searched).workload()
        except Misbehaved as error:
            log.warning("the best build %s, and is out", error)
            return None
        return self._layouts.take()


def tune_for_speed(campaign: Campaign) -> Harvest:
    return _SpeedCampaign(campaign).run()
