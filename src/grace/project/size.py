"""Tunes a build for size: first its compiles, then its LTO links on top of them."""

import time
from dataclasses import replace

from grace.api.records import Failed, Tuned
from grace.cc.session import Served
from grace.core import stack
from grace.core.commands import CommandFailed, run_tool
from grace.core.errors import InputError
from grace.core.recipe import Candidate
from grace.lock import Entry, Key
from grace.project import prelink
from grace.project.build import object_path
from grace.project.job import Job, Outcome
from grace.project.judge import Judge
from grace.project.units import Start, TunedUnit, route_of, tune_units
from grace.toolchain.objects import code_digest

# Held back from the budget for the tuned builds, in untuned builds and in checks.
_RESERVED_BUILDS, _RESERVED_CHECKS = 4, 1.3


class _SizeJob:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._timing = job.timing() if job.has_workload else None
        max_slowdown = job.run.settings.max_slowdown
        self._judge = Judge(job.build, job.gauge, self._timing, max_slowdown, job.progress)
        self._entries: dict[Key, Entry] = {}
        self._records: list[Tuned | Failed] = []

    def run(self) -> Outcome:
        job, judge = self._job, self._judge
        starts, links = self._starts(), self._links()
        units = [unit for unit in job.build.of_kind("size") if unit.key in starts]
        if not units and not links:
            raise InputError("--artifact holds none of the code that the launcher compiled")
        share = sum(u.seconds for u in units) / sum(u.seconds for u in (*units, *links))
        self._tune(units, starts, self._deadline(share))
        if links:
            self._tune_links(links)
        job.build.install(judge.kept)
        speedup = judge.speedup or (judge.time() if judge.kept else None)
        entries = [*self._entries.values(), *(e for e in judge.kept if e.kind == "prelink")]
        return Outcome(entries, self._records, speedup)

    def _deadline(self, share: float) -> float | None:
        build, end = self._job.build, self._job.deadline
        if end is None:
            return None
        if self._timing:
            end = self._timing[0].leaving_time_to_compare(self._job.stop).deadline
        now = time.monotonic()
        reserve = _RESERVED_BUILDS * build.seconds + _RESERVED_CHECKS * build.check_seconds
        return now + (end - now) * share - reserve

    def _starts(self) -> dict[Key, Start]:
        """For each unit that counts: its untuned object, and which of its sections count."""
        build, gauge, terms = self._job.build, self._job.gauge, self._job.run.terms
        units = build.of_kind("size")
        # The build may have moved, stripped or overwritten an object since.
        objects = {u.key: object_path(u).read_bytes() for u in units if object_path(u).is_file()}
        objects = {
            k: data for k, data in objects.items() if code_digest(data) == build.units[k].code
        }
        starts = {unit.key: Start(objects.get(unit.key)) for unit in units}
        if gauge:
            collects = any("-gc-sections" in " ".join(flags) for flags in build.links.values())
            needed = gauge.needed(objects, collects=collects)
            for key, data in objects.items():
                if key in needed:
                    starts[key] = Start(data, replace(terms, needed=needed[key]))
                else:
                    del starts[key]
        return starts

    def _links(self) -> list[Served]:
        links, gauge = self._job.build.of_kind("link"), self._job.gauge
        # The artifact may also be a stripped or renamed copy of what a link wrote.
        named = [link for link in links if gauge and object_path(link).samefile(gauge.path)]
        return named or links

    def _tune_links(self, links: list[Served]) -> None:
        job, kept = self._job, self._judge.kept
        job.build.install(kept)
        starts = {link.key: Start(object_path(link).read_bytes()) for link in links}
        compiles: list[Entry] = []
        link, terms = links[0], job.run.terms
        # A change to the compiles reaches every image, and moves inlining enough to move frames.
        is_alone = len(links) == 1 and (job.gauge or len(job.build.links) == 1)
        if is_alone and stack.limit(terms.max_stack_growth, link.key.target) is None:
            frames = self._frames(link)
            compiles = prelink.defer(job.build, kept)
            terms = replace(terms, frames=frames, is_deferred=bool(compiles))
            starts[link.key] = starts[link.key]._replace(terms=terms)
        self._tune(links, starts, self._deadline(1), compiles)

    def _frames(self, link: Served) -> dict[str, int] | None:
        route = route_of(link)
        command = route.reporting_frames(route.plain(str(self._job.scratch / "frames")))
        try:
            return stack.frames_in(run_tool(command, route.unit.directory))
        except CommandFailed:  # the search will meet the same fault, and report it
            return None

    def _tune(
        self,
        units: list[Served],
        starts: dict[Key, Start],
        deadline: float | None,
        along_with: list[Entry] | None = None,
    ) -> None:
        job = self._job
        results = tune_units(job.run, units, deadline, job.scratch, job.stack, job.progress, starts)
        tuned = [result for result in results if isinstance(result, TunedUnit)]
        trimming_ends = job.deadline and job.deadline - job.build.seconds - job.build.check_seconds
        entries = self._judge.admit(tuned, job.suspects, trimming_ends, along_with or ())
        self._entries |= entries
        for unit, result in zip(units, results, strict=True):
            if isinstance(result, InputError):
                self._records.append(Failed(unit.key.source, str(result)))
                continue
            entry = entries[unit.key]
            winner = Candidate(entry.recipe, entry.tuned) if entry.recipe else None
            self._records.append(result.search.record(winner, object_path(unit), written=True))


def tune_for_size(job: Job) -> Outcome:
    return _SizeJob(job).run()
