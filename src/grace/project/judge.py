"""Decides which winners go into the lock file: the program gates do, on whole builds."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from grace import gates
from grace.core import reasons
from grace.core.reasons import Reason
from grace.lock import Key, LockEntry
from grace.project.bisection import admit
from grace.project.campaign import Campaign
from grace.project.tuned_build import Timing, TunedBuild
from grace.project.units import TunedUnit

# A candidate turned down for one of these has failed no test, and is no suspect in later runs.
_HARMLESS = (
    reasons.ENLARGES_IMAGE,
    reasons.TOO_SLOW,
    reasons.OTHER_CONSTRUCTORS,
    reasons.OTHER_DEFINITION,
)
_ALTERNATIVES = 8
# Where the image gains less than this share of what its objects did, some unit works against it.
_AS_PREDICTED = 0.9


class Judge:
    """`kept` are the entries admitted so far, and `approved` the build that last passed."""

    def __init__(self, campaign: Campaign, timing: Timing | None) -> None:
        self.kept: list[LockEntry] = []
        self.approved: TunedBuild | None = None
        self._campaign = campaign
        self._timing = timing
        self._gauge = campaign.gauge
        self._flash = campaign.gauge.untuned.flash if campaign.gauge else 0
        self._trials = itertools.count()
        self._objection: Reason | None = None

    def _build_with(self, entries: Sequence[LockEntry]) -> TunedBuild:
        done = next(self._trials)
        self._campaign.progress("testing the tuned build", done, done + 1)
        build, entries = self._campaign.build, [*self.kept, *entries]
        return TunedBuild(
            build, entries, self._timing, gauge=self._gauge, flash_to_beat=self._flash
        )

    def _flash_with(self, entries: Sequence[LockEntry]) -> int | None:
        return self._build_with(entries).flash

    def _passes(self, entries: Sequence[LockEntry]) -> bool:
        build = self._build_with(entries)
        self._objection = gates.judge_program(build)
        if not self._objection:
            self.approved, self._flash = build, build.flash or 0
        return not self._objection

    def _helpful(self, winners: list[LockEntry], deadline: float | None) -> list[LockEntry]:
        """Relink without each winner in turn, the least first, and drop those that cost bytes."""
        flash = self._flash_with(winners) if self._gauge and len(winners) > 1 else None
        for entry in sorted(winners, key=_saving):
            is_late = deadline is not None and time.monotonic() > deadline
            if (
                flash is None
                or is_late
                or self._flash - flash >= _AS_PREDICTED * sum(map(_saving, winners))
            ):
                break
            others = [other for other in winners if other is not entry]
            if (without := self._flash_with(others)) is not None and without < flash:
                winners, flash = others, without
        return winners

    def admit(
        self,
        units: Sequence[TunedUnit],
        suspects: Mapping[Key, tuple[str, ...]],
        deadline: float | None,
        along_with: Sequence[LockEntry] = (),
    ) -> dict[Key, LockEntry]:
        """An entry for every unit. `along_with` are kept only if one of theirs is.

        `suspects` once failed tests that this run does not have, so they keep clang's own object.
        """
        by_key = {unit.served.key: unit for unit in units}
        offers = {key: unit.entries() for key, unit in by_key.items() if key not in suspects}
        rejected = {key: list(suspects.get(key, ())) for key in by_key}

        def alternatives(failed: LockEntry) -> Iterator[LockEntry]:
            for entry in itertools.chain(
                [failed], itertools.islice(offers[failed.key], _ALTERNATIVES)
            ):
                if entry is not failed:
                    yield entry
                if self._objection not in _HARMLESS:
                    rejected[entry.key].append(" ".join(entry.recipe.genes if entry.recipe else ()))

        winners = [entry for entries in offers.values() for entry in itertools.islice(entries, 1)]
        chosen = admit(
            self._helpful(winners, deadline),
            lambda entries: self._passes([*along_with, *entries]),
            alternatives,
        )
        self.kept += [*along_with, *chosen] if chosen else []
        admitted = {entry.key: entry for entry in chosen}
        return {
            key: msgspec.structs.replace(
                admitted.get(key) or unit.entry(None), failed_check=tuple(rejected[key])
            )
            for key, unit in by_key.items()
        }


def _saving(entry: LockEntry) -> int:
    return entry.baseline - entry.tuned
