"""Tunes a build for run time: finds the hot units, then races each one's candidates in turn.

A unit is hot if the workload slows down when it is built with no passes. That needs no profiler,
and it sees through shared libraries and child processes.
"""

import functools
import logging
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import msgspec

from grace.building.unit import Unit
from grace.cc.session import Served
from grace.core import reasons
from grace.core.errors import CommandFailed, InputError
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import Stop
from grace.driver.result import Result
from grace.evaluators.clock import Misbehaved
from grace.gates import significance
from grace.gates.prototype import Testbed
from grace.gates.significance import Proof
from grace.lock import Key, LockEntry
from grace.project.campaign import Campaign, Harvest
from grace.project.heat import LEAST_SLOWDOWN, hot_units
from grace.project.serving import entry_of, route_of
from grace.project.tuned_build import TunedBuild
from grace.records import Failed, Tuned

_NO_PASSES = Recipe(())
_HEAT_SHARE = 0.25
_HEAT_TURNS = 2
_SLOWDOWN_OF_A_TIME_OUT = 10
_RESERVED_BUILDS = 3

log = logging.getLogger(__name__)


class _SpeedCampaign:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._timing = campaign.timing()
        self._clock = self._timing.clock
        self._untuned = self._clock.baseline
        self._units: dict[Key, Unit] = {}
        self._results: dict[Key, Result] = {}
        self._needs_passes: set[Key] = set()
        self._kept: dict[Key, LockEntry] = {}

    def run(self) -> Harvest:
        campaign, build = self._campaign, self._campaign.build
        with ThreadPoolExecutor(campaign.tuning.settings.slots) as threads:
            faults = list(filter(None, threads.map(self._load, build.compiles)))
        loaded = [served for served in build.compiles if served.key in self._units]
        tunable = (served.key for served in loaded if not self._units[served.key].obstacle)
        heat = self._heat([key for key in tunable if key not in campaign.suspects])
        hot = list(heat)
        reserve = _RESERVED_BUILDS * build.site.seconds + build.site.check_seconds
        end = self._clock.leaving_time_to_compare(campaign.stop).deadline - reserve
        for done, key in enumerate(hot):
            campaign.progress("racing the hot units", done, len(hot))
            now, share = time.monotonic(), heat[key] / sum(heat[other] for other in hot[done:])
            self._search(key, now + (end - now) * share)
        proof = self._prove()
        reports = [self._report(served, proof) for served in loaded]
        records: list[Tuned | Failed] = [*(record for _, record in reports), *faults]
        return Harvest([e for e, _ in reports], records, None if proof.objection else proof.speedup)

    def _load(self, served: Served) -> Failed | None:
        campaign, route, name = self._campaign, route_of(served), served.key.source
        tuning, engine = campaign.tuning, campaign.engine(route.toolchain)
        folder = Path(tempfile.mkdtemp(dir=campaign.scratch))
        # Going back to clang's own object is half the work of finding the hot units.
        campaign.build.offer(served.key, None, served.output)
        try:
            terms = replace(tuning.terms, supplied=campaign.build.images.supplied)
            unit = Unit.load(engine, route, tuning.objective, name, folder, terms)
        except (InputError, CommandFailed) as error:
            return Failed(name, str(InputError.about(name, error)))
        self._units[served.key] = unit
        if obstacle := unit.obstacle:
            log.warning("%s: left untuned: %s. %s", name, obstacle, obstacle.advice)
            return None
        try:
            unit.builder.file(_NO_PASSES)  # it is only timed and never ships, so no gate sees it
        except CommandFailed:
            self._needs_passes.add(served.key)
        return None

    def _entry(self, key: Key, recipe: Recipe) -> LockEntry:
        """For a build that is only timed, so with no costs yet."""
        return entry_of(key, self._units[key], 0, Candidate(recipe, 0))

    def _build_with(self, keys: Sequence[Key], recipe: Recipe) -> TunedBuild:
        """With `recipe` for these units, on top of the winners so far."""
        build = self._campaign.build
        entries = {key: self._entry(key, recipe) for key in keys}
        for key, entry in entries.items():
            build.offer(key, entry.code, self._units[key].builder.file(recipe))
        return TunedBuild(build, (self._kept | entries).values(), self._timing)

    def _heat(self, keys: Sequence[Key]) -> dict[Key, float]:
        self._campaign.progress("finding the hot units", 0, 1)
        now = time.monotonic()
        stop = Stop(now + _HEAT_SHARE * (self._campaign.stop.deadline - now))
        heat = hot_units(
            [key for key in keys if key not in self._needs_passes], self._slowdown, stop
        )
        # Of one that cannot be built with no passes, nothing is known.
        return heat | {key: LEAST_SLOWDOWN for key in keys if key in self._needs_passes}

    def _slowdown(self, keys: Sequence[Key]) -> float:
        try:
            workloads = (self._build_with(keys, _NO_PASSES).workload(), self._untuned)
            turns = [list(map(self._clock.time, workloads)) for _ in range(_HEAT_TURNS)]
        except Misbehaved as error:
            is_hot = error.reason == reasons.RUN_TIMED_OUT
            return _SLOWDOWN_OF_A_TIME_OUT if is_hot else LEAST_SLOWDOWN
        return min(slow for slow, _ in turns) / min(plain for _, plain in turns) - 1

    def _search(self, key: Key, deadline: float) -> None:
        testbed = Testbed(self._clock, functools.partial(self._build_with, [key]))
        result = self._results[key] = self._campaign.tuning.search(
            self._units[key], deadline, testbed
        )
        if winner := result.winner:
            self._kept[key] = self._entry(key, winner.recipe)
            # The next unit has to add to this one.
            self._clock.baseline = result.prototypes[winner.recipe].workload()

    def _prove(self) -> Proof:
        """Time the winners together, replayed as they will ship, against the untuned build."""
        campaign, proof = self._campaign, Proof(None, reasons.NOT_PROVEN)
        # The winners are replayed for real, and their objects must come out as they were tested.
        campaign.build.withdraw_offers()
        self._clock.baseline = self._untuned
        if self._kept:
            campaign.progress("confirming", 0, 1)
            replayed = TunedBuild(
                campaign.build, self._kept.values(), self._timing, also=self._kept
            )
            proof = significance.judge(replayed, campaign.stop)
        self._timing.snapshots.restore()
        return proof

    def _report(self, served: Served, proof: Proof) -> tuple[LockEntry, Tuned]:
        key, unit = served.key, self._units[served.key]
        untried = Result(unit=unit, baseline=self._clock.nanoseconds, obstacle=unit.obstacle)
        result = self._results.get(key, untried).after(proof)
        guilty = (r for r, reason in result.objections.items() if reason == reasons.FAILS_CHECK)
        failed_check = (*self._campaign.suspects.get(key, ()), *(" ".join(r.genes) for r in guilty))
        entry = entry_of(key, unit, result.baseline, result.winner)
        record = result.record(result.winner, served.output, written=True)
        return msgspec.structs.replace(entry, failed_check=failed_check), record


def tune_for_speed(campaign: Campaign) -> Harvest:
    return _SpeedCampaign(campaign).run()
