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

    Slowdowns add up, so timing one half of a group gives the other. The hottest group is split
    first, and `stop` is heeded once a unit has been found.
    """
    groups = [(slowdown(units), units)] if units else []
    least = max(LEAST_SLOWDOWN, _LEAST_SHARE * sum(heat for heat, _ in groups))
    found: dict[T, float] = {}
    while groups := sorted((g for g in groups if g[0] >= least), key=lambda group: group[0]):
        heat, group = groups.pop()
        if len(group) == 1:
            found[group[0]] = heat
        elif not (found and stop.reached()):
            first, second = group[: len(group) // 2], group[len(group) // 2 :]
            share = min(heat, max(0, slowdown(first)))
            groups += [(share, first), (heat - share, second)]
    return dict(sorted(found.items(), key=lambda item: -item[1]))
