"""From records to figures: means by suite, bootstrap intervals, wins and losses."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from grace.bench.journal import Benched

_RESAMPLES = 2000


@dataclass(frozen=True)
class Standing:
    """Gains are in percent. `mean` is that of the suites, and `interval` holds it at 95%.

    `against_leader` counts the programs on which the method beats, ties and trails the first one.
    `behind_leader` is the 95% interval of the first one's mean less this one's.
    """

    method: str
    encoding: str
    suites: dict[str, float]
    mean: float
    interval: tuple[float, float]
    other_encodings: dict[str, float]
    against_baseline: tuple[int, int, int]
    against_leader: tuple[int, int, int]
    evaluations: float
    seconds: float
    behind_leader: tuple[float, float]


def _by_suite(records: Sequence[Benched]) -> dict[str, list[float]]:
    gains: dict[str, list[float]] = {}
    for record in records:
        gains.setdefault(record.suite, []).append(100 * record.gain)
    return gains


def mean_of_suites(records: Sequence[Benched]) -> float:
    return statistics.fmean(map(statistics.fmean, _by_suite(records).values()))


def _interval(suites: Iterable[Sequence[float]]) -> tuple[float, float]:
    """Of the suites' mean. Programs are drawn again within their suite."""
    rng = np.random.default_rng(0)
    means = np.mean([rng.choice(g, (_RESAMPLES, len(g))).mean(axis=1) for g in suites], axis=0)
    low, high = np.percentile(means, (2.5, 97.5))
    return float(low), float(high)


def _lags(records: Sequence[Benched], leader: Mapping[str, Benched]) -> Iterable[list[float]]:
    """By suite. Programs differ far more than methods do, so each is compared with itself."""
    lags: dict[str, list[float]] = {}
    for record in records:
        lags.setdefault(record.suite, []).append(100 * (leader[record.program].gain - record.gain))
    return lags.values()


def _grouped(records: Sequence[Benched]) -> dict[str, dict[str, list[Benched]]]:
    groups: dict[str, dict[str, list[Benched]]] = {}
    for record in records:
        groups.setdefault(record.method, {}).setdefault(record.encoding, []).append(record)
    return groups


def better_encodings(records: Sequence[Benched]) -> list[Benched]:
    """The choice is made once for a method. Made for each program, it would double the limit."""
    better = (max(group.values(), key=mean_of_suites) for group in _grouped(records).values())
    return [record for some in better for record in some]


def _tally(leads: Sequence[int]) -> tuple[int, int, int]:
    return sum(n > 0 for n in leads), leads.count(0), sum(n < 0 for n in leads)


def standings(records: Sequence[Benched], everything: Sequence[Benched]) -> list[Standing]:
    """Best first. `records` are the better encodings among `everything`."""
    encodings = _grouped(everything)
    groups = [some for group in _grouped(records).values() for some in group.values()]
    groups.sort(key=lambda some: -mean_of_suites(some))
    leader = {record.program: record for some in groups[:1] for record in some}
    table = []
    for some in groups:
        method, encoding = some[0].method, some[0].encoding
        table.append(
            Standing(
                method,
                encoding,
                {suite: statistics.fmean(gains) for suite, gains in _by_suite(some).items()},
                mean_of_suites(some),
                _interval(_by_suite(some).values()),
                {e: mean_of_suites(rs) for e, rs in encodings[method].items() if e != encoding},
                _tally([r.baseline - (r.best_before_fallback or r.tuned) for r in some]),
                _tally([leader[r.program].tuned - r.tuned for r in some]),
                statistics.fmean(record.evaluations for record in some),
                statistics.fmean(record.seconds for record in some),
                _interval(_lags(some, leader)),
            )
        )
    return table
