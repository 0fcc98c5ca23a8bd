"""Timing on a noisy machine: warm up, interleave, race the losers out, and confirm afresh."""

import math
import random
import statistics
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

import msgspec

from grace.core.errors import InputError
from grace.core.shell import Finished
from grace.core.trial import NEVER, Stop

K = TypeVar("K", bound=Hashable)
# Runs the user's workload on one build, for at most that many seconds.
Workload = Callable[[float | None], Finished]
CONFIDENCE = 0.99
LEAST_PAIRS = 8  # fewer cannot reach that confidence
_MOST_PAIRS = 60
# Two copies of one file can differ by this much for good, as their pages fall in the caches.
_LEAST_SPEEDUP = 1.01
_PRECISE = 0.01
_COMPARING_S = 10
_FINAL_ROUNDS = 3
_FAR_BEHIND = 1.3
_COMPARING_SHARE = 0.15


class Speedup(msgspec.Struct, frozen=True):
    """The baseline's time over the candidate's: the median of paired runs, with its interval."""

    ratio: float
    low: float
    high: float
    pairs: int
    baseline_ns: int

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]]) -> "Speedup":
        """The interval is the sign test's, which assumes nothing of the noise."""
        ratios = sorted(baseline / candidate for baseline, candidate in pairs)
        count = len(ratios)
        trimmed = 0
        while sum(math.comb(count, n) for n in range(trimmed + 2)) <= (1 - CONFIDENCE) * 2 ** (
            count - 1
        ):
            trimmed += 1
        figures = (statistics.median(ratios), ratios[trimmed], ratios[-1 - trimmed])
        ratio, low, high = (round(figure, 4) for figure in figures)
        return cls(ratio, low, high, count, round(1e9 * statistics.median(b for b, _ in pairs)))

    @property
    def is_significant(self) -> bool:
        return self.low > _LEAST_SPEEDUP

    @property
    def slowdown_percent(self) -> float:
        return 100 * (1 / self.ratio - 1)

    @property
    def tuned_ns(self) -> int:
        return round(self.baseline_ns / self.ratio)


class Misbehaved(Exception):
    """A candidate did not do what the baseline does. The message says how."""


class Clock:
    """Making one runs the baseline twice, to warm it up and to learn what it does."""

    def __init__(
        self,
        baseline: Workload,
        *,
        output_varies: bool,
        seed: int = 0,
        limit_s: float | None = None,
    ) -> None:
        self.baseline = baseline
        self._output_varies = output_varies
        self._rng = random.Random(seed)
        self._expected = baseline(limit_s)
        # The shell's statuses for a command that it cannot start, or that a signal ends.
        if self._expected.status not in range(126):
            raise InputError(f"untuned, --run {self._expected.describe()}")
        self.seconds = self._time_baseline()

    def _time_baseline(self) -> float:
        try:
            return self.time(self.baseline)
        except Misbehaved as error:
            hint = "; if that is normal, add --output-varies" if "prints" in str(error) else ""
            raise InputError(f"untuned, a later --run {error}{hint}") from None

    def time(self, workload: Workload) -> float:
        done = workload(self._expected.patience_s)
        if done.status is None:
            raise Misbehaved("times out")
        if done.status != self._expected.status:
            raise Misbehaved(f"exits with {done.status}, not {self._expected.status}")
        if done.stdout_digest != self._expected.stdout_digest and not self._output_varies:
            raise Misbehaved("prints something else")
        return done.seconds

    def compare(self, candidate: Workload, stop: Stop = NEVER) -> Speedup:
        """Time fresh pairs, until the interval is narrow or time is up."""
        self.time(candidate)
        pairs: list[tuple[float, float]] = []
        while len(pairs) < _MOST_PAIRS:
            if self._rng.random() < 0.5:
                pairs.append((self._time_baseline(), self.time(candidate)))
            else:
                tuned = self.time(candidate)
                pairs.append((self._time_baseline(), tuned))
            if len(pairs) >= LEAST_PAIRS:
                speedup = Speedup.of(pairs)
                is_precise = speedup.high / speedup.low < 1 + _PRECISE
                if stop.reached() or (is_precise and len(pairs) >= 2 * LEAST_PAIRS):
                    break
        return Speedup.of(pairs)

    def race(
        self,
        entrants: Mapping[K, Workload],
        keep: int,
        stop: Stop,
        reject: Callable[[K, str], None],
    ) -> dict[K, float] | None:
        """The fastest `keep`, best first, with their share of the baseline's time.

        Each round runs the baseline and all who are left, and drops the slower half. None means
        that there was no time for a single round.
        """
        times: dict[K, list[float]] = {key: [] for key in entrants}
        baseline: list[float] = []
        finals = 0
        while times and finals < _FINAL_ROUNDS and not stop.reached():
            finals += len(times) <= keep
            taken: dict[K, float] = {}
            for key in self._rng.sample(list(times), len(times)):
                if stop.reached():
                    return _shares(times, baseline, keep) if baseline else None
                try:
                    taken[key] = self.time(entrants[key])
                except Misbehaved as error:
                    reject(key, str(error))
                    del times[key]
            baseline.append(self._time_baseline())
            times = {key: [*times[key], seconds] for key, seconds in taken.items()}
            places = len(times) // 2
            if len(baseline) == 1:  # a first run is cold, and shows only who is far behind
                places = sum(t < _FAR_BEHIND * min(taken.values()) for t in taken.values())
            times = {key: times[key] for key in _shares(times, baseline, max(keep, places))}
        return _shares(times, baseline, keep) if baseline else None

    def long_enough(self) -> Stop:
        """Ends a comparison that is only reported, or held against a bound."""
        return Stop(time.monotonic() + _COMPARING_S)

    def leaving_time_to_compare(self, stop: Stop) -> Stop:
        least = 2.5 * (LEAST_PAIRS + 1) * self.seconds
        ample = min(
            _COMPARING_SHARE * (stop.deadline - time.monotonic()), 2.2 * _MOST_PAIRS * self.seconds
        )
        return Stop(stop.deadline - max(least, ample), stop.events)


def _shares(
    times: Mapping[K, Sequence[float]], baseline: Sequence[float], keep: int
) -> dict[K, float]:
    ranking = sorted(times, key=lambda key: _typical(times[key]))
    return {key: _typical(times[key]) / _typical(baseline) for key in ranking[:keep]}


def _typical(seconds: Sequence[float]) -> float:
    """Noise only ever adds time, so the faster half of the runs says most."""
    return statistics.fmean(sorted(seconds)[: (len(seconds) + 1) // 2])
