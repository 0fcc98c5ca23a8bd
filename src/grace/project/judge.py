"""Decides which winners go into the lock file: the program gates do, on whole builds."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from grace import gates
from grace.core import reasons
from grace.core.errors import InputError
from grace.core.reasons import Reason
from grace.lock import Key, LockEntry
from grace.project.bisection import admit
from grace.project.campaign import Campaign
from grace.project.tuned_build import Timing, TunedBuild
from grace.project.units import UnitSearch

# A candidate turned down for one of these has failed no test, and is no suspect in later runs.
_HARMLESS = (
    reasons.ENLARGES_IMAGE,
    reasons.TOO_SLOW,
    reasons.NOT_REPLAYED,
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
        self._flash = (
            campaign.gauge.untuned.flash if campaign.gauge and campaign.gauge.untuned else 0
        )
        self._fits_untuned = not campaign.build.site.overflow
        self._is_check_sound = False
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
        elif self._objection == reasons.FAILS_CHECK:
            self._make_sure_of_the_check()
        return not self._objection

    def _make_sure_of_the_check(self) -> None:
        """Tests that pass only once would get every unit blamed."""
        if self._is_check_sound or not self._fits_untuned:
            return
        if self._timing:
            self._timing.snapshots.restore()
        build = self._campaign.build
        checked = build.site.check() if build.install([]).status == 0 else None
        if checked and checked.status != 0:
            raise InputError(
                f"--check is not repeatable: on the untuned build it passed once, and then "
                f"{checked.describe()}"
            )
        self._is_check_sound = True

    def missing_bytes(self, units: Sequence[UnitSearch], along_with: Sequence[LockEntry]) -> int:
        """By how much the build with their winners fails to fit. Nothing is tested."""
        suspects = self._campaign.suspects
        offers = (unit.entries() for unit in units if unit.served.key not in suspects)
        winners = [entry for entries in offers for entry in itertools.islice(entries, 1)]
        has_built = self._flash_with([*along_with, *winners]) is not None
        return self._campaign.missing_bytes() if has_built else 1

    def _helpful(
        self, winners: list[LockEntry], along_with: Sequence[LockEntry], deadline: float
    ) -> list[LockEntry]:
        """Relink without each winner in turn, the least first, and drop those that cost bytes."""
        is_worth_it = self._flash and len(winners) > 1
        flash = self._flash_with([*along_with, *winners]) if is_worth_it else None
        for entry in sorted(winners, key=_saving):
            is_late = time.monotonic() > deadline
            if (
                flash is None
                or is_late
                or self._flash - flash >= _AS_PREDICTED * sum(map(_saving, winners))
            ):
                break
            others = [other for other in winners if other is not entry]
            if (without := self._flash_with([*along_with, *others])) and without < flash:
                winners, flash = others, without
        return winners

    def _without_the_culprit(
        self,
        winners: list[LockEntry],
        passes: Callable[[Sequence[LockEntry]], bool],
        offers: Mapping[Key, Iterator[LockEntry]],
        rejected: Mapping[Key, list[str]],
    ) -> list[LockEntry]:
        """Bisection would not serve, since only a build with most of the winners fits its tests."""
        site = self._campaign.build.site
        for suspect in sorted(winners, key=_saving):
            others = [entry for entry in winners if entry is not suspect]
            for instead in itertools.chain(itertools.islice(offers[suspect.key], 2), [None]):
                if passes(trial := [*others, *filter(None, [instead])]) and not site.overflow:
                    rejected[suspect.key].append(_genes(suspect))
                    return trial
        raise InputError(
            "--check fails on every tuned build that fits, and the untuned one does not fit, so "
            "either may be at fault; test the untuned build with a larger memory region"
        )

    def admit(
        self,
        units: Sequence[UnitSearch],
        suspects: Mapping[Key, tuple[str, ...]],
        deadline: float,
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
                    rejected[entry.key].append(_genes(entry))

        winners = [entry for entries in offers.values() for entry in itertools.islice(entries, 1)]
        winners = self._helpful(winners, along_with, deadline)

        def passes(entries: Sequence[LockEntry]) -> bool:
            return self._passes([*along_with, *entries])

        if self._fits_untuned or not winners:
            chosen = admit(winners, passes, alternatives)
        elif passes(winners):
            chosen = winners
        elif self._objection != reasons.FAILS_CHECK:
            chosen = admit(winners, passes, alternatives)
        else:
            chosen = self._without_the_culprit(winners, passes, offers, rejected)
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


def _genes(entry: LockEntry) -> str:
    return " ".join(entry.recipe.genes if entry.recipe else ())
