"""Finds the units that a workload spends its time in: from a profile, or else by probing.

The probe builds some units with no passes, and sees how much the workload slows down.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from grace.core import reasons
from grace.core.errors import CommandFailed
from grace.core.recipe import Recipe
from grace.core.trial import Stop
from grace.evaluators.clock import Clock, Misbehaved
from grace.lock import Key
from grace.project.standings import Standings

T = TypeVar("T")
# A gain in a smaller share of the work would be lost in the noise.
_LEAST_WORK = 0.04
# Unoptimised code takes two to five times as long, so this is a few percent of the workload.
_LEAST_SLOWDOWN = 0.08
_LEAST_SHARE = 0.08
_SLOWDOWN_OF_A_TIME_OUT = 10
_TURNS = 2
_NO_PASSES = Recipe(())


def hottest(work: Mapping[T, int]) -> dict[T, float]:
    """The shares of those that do enough of it, the largest first. There is one if any worked."""
    total, ranking = sum(work.values()), sorted(work, key=lambda key: -work[key])
    least = max(1, min(_LEAST_WORK * total, max(work.values(), default=0)))
    return {key: work[key] / total for key in ranking if work[key] >= least}


def probed(standings: Standings, keys: Sequence[Key], clock: Clock, stop: Stop) -> dict[Key, float]:
    """Of loaded units, the hottest first."""

    def slowdown(group: Sequence[Key]) -> float:
        try:
            workloads = (standings.build_with(group, _NO_PASSES).workload(), clock.baseline)
            turns = [list(map(clock.time, workloads)) for _ in range(_TURNS)]
        except Misbehaved as error:
            is_hot = error.reason == reasons.RUN_TIMED_OUT
            return _SLOWDOWN_OF_A_TIME_OUT if is_hot else _LEAST_SLOWDOWN
        return min(slow for slow, _ in turns) / min(plain for _, plain in turns) - 1

    def needs_passes(key: Key) -> bool:
        try:
            standings.units[key].builder.file(_NO_PASSES)  # it never ships, so no gate sees it
        except CommandFailed:
            return True
        return False

    # Of one that cannot be built with no passes, nothing is known.
    unknown = dict.fromkeys(filter(needs_passes, keys), _LEAST_SLOWDOWN)
    return hot_units([key for key in keys if key not in unknown], slowdown, stop) | unknown


def hot_units(
    units: Sequence[T], slowdown: Callable[[Sequence[T]], float], stop: Stop
) -> dict[T, float]:
    """Hottest first. `slowdown` is the share by which the workload slows with those unoptimised.

    Both halves of a group are timed: taken as the rest, one would collect all the noise. The
    hottest group is split first, and `stop` is heeded once a unit has been found.
    """
    total = slowdown(units) if units else 0
    groups = [(total, units)] if total >= _LEAST_SLOWDOWN else []
    least = max(_LEAST_SLOWDOWN, _LEAST_SHARE * total)
    found: dict[T, float] = {}
    while groups:
        groups.sort(key=lambda group: group[0])
        heat, group = groups.pop()
        if found and heat < least:
            break
        if len(group) == 1:
            found[group[0]] = max(heat, _LEAST_SLOWDOWN)
        elif not (found and stop.reached()):
            halves = (group[: len(group) // 2], group[len(group) // 2 :])
            groups += [(slowdown(half), half) for half in halves]
    return dict(sorted(found.items(), key=lambda item: -item[1]))
