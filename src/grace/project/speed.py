"""Tunes a build for run time: finds the hot units, then races each one's candidates in turn.

A unit is hot if the workload slows down when it is built with no passes. That needs no profiler,
and it sees through shared libraries and child processes.
"""

import contextlib
import functools
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec

from grace.api.records import Failed, Tuned
from grace.api.run import describe
from grace.api.session import open_engine
from grace.cc.session import Served
from grace.core.commands import CommandFailed
from grace.core.errors import InputError
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import Stop
from grace.engine.engine import Engine
from grace.lock import Entry, Key
from grace.project.build import object_path
from grace.project.heat import LEAST_SLOWDOWN, hot_units
from grace.project.job import Job, Outcome
from grace.project.units import entry_of, route_of
from grace.toolchain.model import Toolchain
from grace.tuning.shipping import Shipper
from grace.tuning.speed import SpeedSearch
from grace.tuning.timing import Misbehaved, Speedup, Workload

_NO_PASSES = Recipe(())
_HEAT_SHARE = 0.25
_HEAT_TURNS = 2
_RESERVED_BUILDS = 3


class _SpeedJob:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._clock, self._snapshots = job.timing()
        self._untuned = self._clock.baseline
        self._engines: dict[Toolchain, Engine] = {}
        self._shippers: dict[Key, Shipper] = {}
        self._searches: dict[Key, SpeedSearch] = {}
        self._seconds: dict[Key, float] = {}
        self._needs_passes: set[Key] = set()
        self._kept: dict[Key, Entry] = {}
        self._failed_check: dict[Key, tuple[str, ...]] = dict(job.suspects)

    def run(self) -> Outcome:
        job, clock = self._job, self._clock
        served = job.build.of_kind("runtime")
        for toolchain in dict.fromkeys(route_of(unit).toolchain for unit in served):
            self._engines[toolchain] = job.stack.enter_context(
                open_engine(job.run.settings, toolchain)
            )
        with ThreadPoolExecutor(job.run.settings.slots) as threads:
            faults = list(filter(None, threads.map(self._load, served)))
        units = [unit for unit in served if unit.key in self._shippers]
        heat = self._heat([unit for unit in units if unit.key not in job.suspects])
        hot = list(heat)
        reserve = _RESERVED_BUILDS * job.build.seconds + job.build.check_seconds
        end = clock.leaving_time_to_compare(job.stop).deadline - reserve
        for done, unit in enumerate(hot):
            job.progress("racing the hot units", done, len(hot))
            now, share = time.monotonic(), heat[unit] / sum(heat[u] for u in hot[done:])
            self._search(unit, Stop(now + (end - now) * share))
            self._seconds[unit.key] = time.monotonic() - now
        speedup = self._confirm()
        baseline_ns = speedup.baseline_ns if speedup else round(1e9 * clock.seconds)
        results = [self._result(unit, baseline_ns, speedup) for unit in units]
        return Outcome([e for e, _ in results], [*(r for _, r in results), *faults], speedup)

    def _load(self, unit: Served) -> Failed | None:
        job, route, name = self._job, route_of(unit), unit.key.source
        folder = Path(tempfile.mkdtemp(dir=job.scratch))
        # Going back to clang's own object is half the work of finding the hot units.
        job.build.offer(unit.key, None, object_path(unit))
        try:
            engine = self._engines[route.toolchain]
            shipper = Shipper(engine, route, "runtime", name, folder, terms=job.run.terms)
        except InputError as error:
            return Failed(name, str(error))
        self._shippers[unit.key] = shipper
        try:
            shipper.probe(_NO_PASSES)
        except CommandFailed:
            self._needs_passes.add(unit.key)
        return None

    def _entry(self, unit: Served, recipe: Recipe) -> Entry:
        return entry_of(unit, self._shippers[unit.key], Candidate(recipe, 0))

    def _stage(self, units: Sequence[Served], recipe: Recipe) -> Workload:
        """Build with `recipe` for these units, on top of the winners so far."""
        build = self._job.build
        entries = {unit.key: self._entry(unit, recipe) for unit in units}
        for key, entry in entries.items():
            build.offer(key, entry.code, self._shippers[key].file(recipe, ".o"))
        self._snapshots.restore()
        if build.install((self._kept | entries).values()).status != 0:
            raise Misbehaved("fails the build")
        return self._snapshots.take()

    def _heat(self, units: Sequence[Served]) -> dict[Served, float]:
        self._job.progress("finding the hot units", 0, 1)
        now = time.monotonic()
        stop = Stop(now + _HEAT_SHARE * (self._job.stop.deadline - now))
        heat = hot_units(
            [u for u in units if u.key not in self._needs_passes], self._slowdown, stop
        )
        # Of one that cannot be built with no passes, nothing is known.
        return heat | {u: LEAST_SLOWDOWN for u in units if u.key in self._needs_passes}

    def _slowdown(self, units: Sequence[Served]) -> float:
        clock = self._clock
        try:
            workloads = (self._stage(units, _NO_PASSES), self._untuned)
            turns = [[clock.time(workload) for workload in workloads] for _ in range(_HEAT_TURNS)]
        except Misbehaved as error:
            return 10 if str(error) == "times out" else LEAST_SLOWDOWN
        return min(slow for slow, _ in turns) / min(plain for _, plain in turns) - 1

    def _search(self, unit: Served, stop: Stop) -> None:
        job, clock, shipper = self._job, self._clock, self._shippers[unit.key]
        stage = functools.partial(self._stage, [unit])
        search = SpeedSearch(
            shipper, job.run.strategy(shipper), clock, stage, job.run.settings.slots
        )
        self._searches[unit.key] = search
        for recipe in search.run(stop):
            workload = stage(recipe)
            if job.build.passes_check():
                self._kept[unit.key] = self._entry(unit, recipe)
                clock.baseline = workload  # the next unit has to add to this one
                return
            search.rejected["fails --check"] += 1
            self._failed_check[unit.key] = (
                *self._failed_check.get(unit.key, ()),
                " ".join(recipe.genes),
            )

    def _confirm(self) -> Speedup | None:
        """Time the winners together, replayed as they will ship, against the untuned build."""
        build, speedup = self._job.build, None
        # The winners are replayed for real, and their objects must come out as they were tested.
        build.withdraw_offers()
        self._snapshots.restore()
        self._clock.baseline = self._untuned
        if self._kept and build.install(self._kept.values(), also=self._kept).status == 0:
            self._job.progress("confirming", 0, 1)
            with contextlib.suppress(Misbehaved):
                speedup = self._clock.compare(self._snapshots.take(), self._job.stop)
        self._snapshots.restore()
        if speedup and speedup.is_significant:
            return speedup
        self._kept = {}
        return None

    def _result(
        self, unit: Served, baseline_ns: int, speedup: Speedup | None
    ) -> tuple[Entry, Tuned]:
        shipper, search = self._shippers[unit.key], self._searches.get(unit.key)
        shipper.baseline = baseline_ns
        recipe = self._kept[unit.key].recipe if unit.key in self._kept else None
        winner = Candidate(recipe, speedup.tuned_ns) if recipe and speedup else None
        rejected = search.rejected if search else Counter()
        record = msgspec.structs.replace(
            describe(shipper, winner, object_path(unit), written=True),
            evaluations=search.evaluations if search else 0,
            failures=rejected.total(),
            seconds=round(self._seconds.get(unit.key, 0), 3),
            speedup=speedup if winner else None,
            rejected=dict(rejected),
        )
        failed_check = self._failed_check.get(unit.key, ())
        return msgspec.structs.replace(
            entry_of(unit, shipper, winner), failed_check=failed_check
        ), record


def tune_for_speed(job: Job) -> Outcome:
    return _SpeedJob(job).run()
