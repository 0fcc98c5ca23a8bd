"""From the standings of a run for speed to its lock entries and its records."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec

from grace import lock
from grace.core import reasons
from grace.core.mandate import FREE
from grace.core.recipe import Candidate
from grace.driver.result import Result
from grace.gates.significance import Proof
from grace.lock import Key, LockEntry
from grace.project.campaign import Campaign
from grace.project.serving import bare_entry
from grace.project.standings import Standings
from grace.records import Failed, Tuned
from grace.routes.profile import reading_from


@dataclass(frozen=True)
class SpeedRecords:
    """Every cost is that of the whole workload. `results` has the units that were searched."""

    campaign: Campaign
    standings: Standings
    results: Mapping[Key, Result]
    proof: Proof

    def all(self, untuned_ns: int) -> tuple[list[LockEntry], list[Tuned | Failed]]:
        speedup, faults = self.proof.speedup, self.standings.faults
        baseline = speedup.baseline_ns if speedup else untuned_ns
        entries = [self._entry(key, baseline) for key in self.campaign.build.units]
        records = (self._record(entry) for entry in entries if entry.key not in faults)
        return entries, [*records, *faults.values()]

    def _entry(self, key: Key, baseline: int) -> LockEntry:
        kept, speedup = self.standings.kept.get(key), self.proof.speedup
        objections = self.results[key].objections if key in self.results else {}
        guilty = (" ".join(r.genes) for r, why in objections.items() if why == reasons.FAILS_CHECK)
        return msgspec.structs.replace(
            kept or bare_entry(key, self.standings.route(key), baseline),
            baseline=baseline,
            tuned=speedup.tuned_ns if kept and speedup else baseline,
            failed_check=(*self.campaign.suspects.get(key, ()), *guilty),
        )

    def _record(self, entry: LockEntry) -> Tuned:
        key = entry.key
        route = self.standings.route(key, entry.profile, entry.profile_options)
        output, result = self.campaign.build.units[key].output, self.results.get(key)
        record = Tuned(
            input=key.source,
            output=str(output),
            objective=self.campaign.tuning.objective.name,
            llvm=entry.llvm,
            baseline=entry.baseline,
            tuned=entry.tuned,
            fell_back=True,
            pipeline=None,
            replay=route.plan(None, False, route.name_for(output), ".o", FREE),
            evaluations=0,
            failures=0,
            seconds=0,
        )
        replay, profile = record.replay, None
        if result:
            winner = Candidate(entry.recipe, entry.tuned) if entry.recipe else None
            record = replace(result, baseline=entry.baseline).record(winner, output, written=True)
            replay = record.replay if winner else replay
        if entry.profile:
            profile = str(lock.profile_path(self.campaign.archive.path, entry.profile))
            on_trial = str(self.standings.profile_file(entry.profile))
            replay = reading_from(profile, on_trial, replay)
        return msgspec.structs.replace(
            record,
            tuned=entry.tuned,
            fell_back=not entry.is_tuned,
            replay=replay,
            speedup=self.proof.speedup if entry.is_tuned else None,
            reason=None if entry.is_tuned else record.reason,
            profile=profile,
        )
