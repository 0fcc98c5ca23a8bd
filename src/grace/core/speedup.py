"""How much faster one program is than another, and how sure that is."""

import itertools
import math
import statistics
from collections.abc import Sequence

import msgspec

CONFIDENCE = 0.99
LEAST_PAIRS = 8  # fewer cannot reach that confidence
# Two copies of one file can differ by this much for good, as their pages fall in the caches.
_LEAST_SPEEDUP = 1.01


class Speedup(msgspec.Struct, frozen=True, omit_defaults=True):
    """The baseline's time over the candidate's: the median of paired runs, with its interval.

    With several workloads it is that of their sum, and `workloads` has that of each.
    """

    ratio: float
    low: float
    high: float
    pairs: int
    baseline_ns: int
    workloads: "tuple[Speedup, ...]" = ()

    @classmethod
    def of(cls, pairs: Sequence[tuple[float, float]]) -> "Speedup":
        """The interval is the sign test's, which assumes nothing of the noise."""
        ratios = sorted(baseline / candidate for baseline, candidate in pairs)
        count = len(ratios)
        tails = itertools.accumulate(math.comb(count, n) for n in range(count))
        rare = (1 - CONFIDENCE) * 2 ** (count - 1)
        trimmed = max(0, len([*itertools.takewhile(lambda ways: ways <= rare, tails)]) - 1)
        figures = (statistics.median(ratios), ratios[trimmed], ratios[-1 - trimmed])
        ratio, low, high = (round(figure, 4) for figure in figures)
        return cls(ratio, low, high, count, round(1e9 * statistics.median(b for b, _ in pairs)))

    @property
    def is_significant(self) -> bool:
        return self.low > _LEAST_SPEEDUP

    @property
    def slows_a_workload(self) -> bool:
        return any(one.high < 1 / _LEAST_SPEEDUP for one in self.workloads)

    @property
    def slowdown_percent(self) -> float:
        return 100 * (1 / self.ratio - 1)

    @property
    def tuned_ns(self) -> int:
        return round(self.baseline_ns / self.ratio)
