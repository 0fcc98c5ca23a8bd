"""Finds the units that a workload spends its time in, by halving the suspects."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from grace.core.trial import Stop

T = TypeVar("T")
# Unoptimised code takes two to five times as long, so this is a few percent of the workload.
LEAST_SLOWDOWN = 0.08
_LEAST_SHARE = 0.08


def hot_units(
    units: Sequence[T], slowdown: Callable[[Sequence[T]], float], stop: Stop
) -> dict[T, float]:
    """Hottest first. `slowdown` is the share by which the workload slows with those unoptimised.

    Both halves of a group are timed: taken as the rest, one would collect all the noise. The
    hottest group is split first, and `stop` is heeded once a unit has been found.
    """
    total = slowdown(units) if units else 0
    groups = [(total, units)] if total >= LEAST_SLOWDOWN else []
    least = max(LEAST_SLOWDOWN, _LEAST_SHARE * total)
    found: dict[T, float] = {}
    while groups:
        groups.sort(key=lambda group: group[0])
        heat, group = groups.pop()
        if found and heat < least:
            break
        if len(group) == 1:
            found[group[0]] = max(heat, LEAST_SLOWDOWN)
        elif not (found and stop.reached()):
            halves = (group[: len(group) // 2], group[len(group) // 2 :])
            groups += [(slowdown(half), half) for half in halves]
    return dict(sorted(found.items(), key=lambda item: -item[1]))
