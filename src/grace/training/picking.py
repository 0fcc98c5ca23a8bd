"""Learns a picker, and holds it against the coreset's own order on held-out packages."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from grace.coreset.picker import Picker, packed_gains, traits
from grace.training.scoreboard import Matrix

_COUNTS = (1, 2, 3, 4)  # as many sequences as a build waits for
_LEAST_HELD_OUT, _STANDARD_ERRORS = 30, 2
_LEAST_DEVIATION, _DIGITS = 1e-3, 5


class Sample(NamedTuple):
    """`gains` has a row for each sequence, and a column for each module."""

    features: Sequence[Sequence[int]]
    gains: Matrix


def learn_picker(
    training: Sample, held_out: Sample, prices: Sequence[float]
) -> tuple[Picker, list[float]]:
    """With the percent that it adds on each held-out module, as the mean over a few counts."""
    table = np.array([traits(features) for features in training.features])
    deviations = np.maximum(table.std(axis=0), _LEAST_DEVIATION)
    picker = Picker(
        means=table.mean(axis=0).round(_DIGITS).tolist(),
        deviations=deviations.round(_DIGITS).tolist(),
        gains=[packed_gains(column) for column in training.gains.T],
        prices=[round(price, _DIGITS) for price in prices],
    )
    picker = replace(picker, places=[picker.place(features) for features in training.features])
    added = []
    for features, gains in zip(held_out.features, np.fmax(held_out.gains.T, 0), strict=True):
        order = picker.pick(features, max(_COUNTS), len(gains))
        added.append(statistics.fmean(gains[order[:n]].max() - gains[:n].max() for n in _COUNTS))
    if len(added) < _LEAST_HELD_OUT:
        return picker, added
    error = statistics.stdev(added) / len(added) ** 0.5
    return replace(picker, leads=statistics.fmean(added) > _STANDARD_ERRORS * error), added
