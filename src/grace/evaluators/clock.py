"""Timing on a noisy machine: warm up, interleave, race the losers out, and confirm afresh."""

import random
import statistics
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

import msgspec

from grace.core import reasons
from grace.core.errors import InputError
from grace.core.reasons import Reason
from grace.core.shell import OWN_STATUSES, Finished
from grace.core.speedup import LEAST_PAIRS, Speedup
from grace.core.trial import NEVER, Stop

K = TypeVar("K", bound=Hashable)
# Runs the user's workload on one build, for at most that many seconds.
Workload = Callable[[float | None], Finished]
USUAL_PAIRS, AMPLE_PAIRS = 60, 300
# An interval is narrow enough within 1%, or within a tenth of the gain.
_PRECISE, _PRECISE_OF_THE_GAIN = 0.01, 0.1
_COMPARING_S = 10
_FINAL_ROUNDS = 3
_FAR_BEHIND = 1.3
_COMPARING_SHARE = 0.15


class Misbehaved(Exception):
    """A candidate cannot be run, or did not do what the baseline does."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.label)
        self.reason = reason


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
        if self._expected.status not in OWN_STATUSES:
            raise InputError(f"untuned, --run {self._expected.describe()}")
        self.seconds = self._run_baseline().seconds

    @property
    def nanoseconds(self) -> int:
        """The time of one warm run of the first baseline."""
        return round(1e9 * self.seconds)

    def _run_baseline(self) -> Finished:
        try:
            return self._run(self.baseline)
        except Misbehaved as error:
            varies = error.reason == reasons.PRINTS_OTHERWISE
            hint = "; if that is normal, add --output-varies" if varies else ""
            raise InputError(f"untuned, a later --run {error}{hint}") from None

    def time(self, workload: Workload) -> float:
        return self._run(workload).seconds

    def _run(self, workload: Workload) -> Finished:
        done = workload(self._expected.patience_s)
        if done.status is None:
            raise Misbehaved(reasons.RUN_TIMED_OUT)
        statuses = ((ran.status, *ran.statuses) for ran in (done, self._expected))
        for status, expected in zip(*statuses, strict=False):
            if status != expected:
                raise Misbehaved(reasons.EXITS_OTHERWISE.about(status, expected))
        if done.stdout_digest != self._expected.stdout_digest and not self._output_varies:
            raise Misbehaved(reasons.PRINTS_OTHERWISE)
        return done

    def compare(
        self, candidate: Workload, stop: Stop = NEVER, most_pairs: int = USUAL_PAIRS
    ) -> Speedup:
        """Time fresh pairs, until the interval is narrow or time is up."""
        self.time(candidate)
        pairs: list[tuple[Finished, Finished]] = []
        while len(pairs) < most_pairs:
            if self._rng.random() < 0.5:
                pairs.append((self._run_baseline(), self._run(candidate)))
            else:
                tuned = self._run(candidate)
                pairs.append((self._run_baseline(), tuned))
            if len(pairs) >= LEAST_PAIRS:
                speedup = _speedup(pairs)
                width = max(_PRECISE, _PRECISE_OF_THE_GAIN * (speedup.low - 1))
                is_precise = speedup.high / speedup.low < 1 + width
                if stop.reached() or (is_precise and len(pairs) >= 2 * LEAST_PAIRS):
                    break
        return _speedup(pairs)

    def race(
        self,
        entrants: Mapping[K, Workload],
        keep: int,
        stop: Stop,
        reject: Callable[[K, Reason], None],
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
                    reject(key, error.reason)
                    del times[key]
            baseline.append(self._run_baseline().seconds)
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
            _COMPARING_SHARE * (stop.deadline - time.monotonic()), 2.2 * AMPLE_PAIRS * self.seconds
        )
        return stop.until(stop.deadline - max(least, ample))


def _speedup(pairs: Sequence[tuple[Finished, Finished]]) -> Speedup:
    whole = Speedup.of([(plain.seconds, tuned.seconds) for plain, tuned in pairs])
    laps = zip(*(zip(plain.laps, tuned.laps, strict=True) for plain, tuned in pairs), strict=True)
    return msgspec.structs.replace(whole, workloads=tuple(map(Speedup.of, laps)))


def _shares(
    times: Mapping[K, Sequence[float]], baseline: Sequence[float], keep: int
) -> dict[K, float]:
    ranking = sorted(times, key=lambda key: _typical(times[key]))
    return {key: _typical(times[key]) / _typical(baseline) for key in ranking[:keep]}


def _typical(seconds: Sequence[float]) -> float:
    """Noise only ever adds time, so the faster half of the runs says most."""
    return statistics.fmean(sorted(seconds)[: (len(seconds) + 1) // 2])
