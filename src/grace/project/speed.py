"""Tunes a build for run time: finds the hot units, then races each one's candidates in turn.

A unit is hot if the workload slows down when it is built with no passes. That needs no profiler,
and it sees through shared libraries and child processes.
"""

import contextlib
import functools
import time
from collections import Counter
from collections.abc import Sequence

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
from grace.project.job import Job, Outcome
from grace.project.units import entry_of, route_of
from grace.toolchain.model import Toolchain
from grace.tuning.shipping import Shipper
from grace.tuning.speed import SpeedSearch
from grace.tuning.timing import Misbehaved, Speedup, Workload

_NO_PASSES = Recipe(())
# Unoptimised code takes two to five times as long, so this is a few percent of the workload.
_LEAST_SLOWDOWN = 0.08
_LEAST_SHARE = 0.05
_HEAT_RUNS = 2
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
        self._kept: dict[Key, Entry] = {}
        self._failed_check: dict[Key, tuple[str, ...]] = dict(job.suspects)

    def run(self) -> Outcome:
        job, clock = self._job, self._clock
        units, faults = [], []
        for unit in job.build.of_kind("runtime"):
            try:
                self._load(unit)
                units.append(unit)
            except InputError as error:
                faults.append(Failed(unit.key.source, str(error)))
        # Going back to clang's own object is most of the work of finding the hot units.
        for unit in units:
            job.build.offer(unit.key, None, object_path(unit))
        heat = self._heat([unit for unit in units if unit.key not in job.suspects])
        hot = [unit for unit in heat if heat[unit] >= _LEAST_SHARE * sum(heat.values())]
        hot.sort(key=lambda unit: -heat[unit])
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

    def _load(self, unit: Served) -> None:
        job, route = self._job, route_of(unit)
        if route.toolchain not in self._engines:
            engine = job.stack.enter_context(open_engine(job.run.settings, route.toolchain))
            self._engines[route.toolchain] = engine
        folder = job.scratch / f"unit{len(self._shippers)}"
        folder.mkdir(exist_ok=True)
        self._shippers[unit.key] = Shipper(
            self._engines[route.toolchain],
            route,
            "runtime",
            unit.key.source,
            folder,
            terms=job.run.terms,
        )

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
        """By how much each unit that matters slows the workload down without its passes."""
        self._job.progress("finding the hot units", 0, 1)
        for unit in units:
            try:
                self._shippers[unit.key].file(_NO_PASSES, ".o")
            except CommandFailed:  # it needs its passes to link, so it counts as lukewarm
                return self._heat([u for u in units if u is not unit]) | {unit: _LEAST_SLOWDOWN}
        return self._bisect(units)

    def _bisect(self, units: Sequence[Served]) -> dict[Served, float]:
        if not units or self._job.stop.reached():
            return {}
        try:
            workloads = (self._stage(units, _NO_PASSES), self._untuned)
            times = [[self._clock.time(w) for w in workloads] for _ in range(_HEAT_RUNS)]
            slowdown = min(slow for slow, _ in times) / min(plain for _, plain in times) - 1
        except Misbehaved as error:
            slowdown = 10 if str(error) == "times out" else _LEAST_SLOWDOWN
        if slowdown < _LEAST_SLOWDOWN or len(units) == 1:
            return dict.fromkeys(units, slowdown) if slowdown >= _LEAST_SLOWDOWN else {}
        return self._bisect(units[: len(units) // 2]) | self._bisect(units[len(units) // 2 :])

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
