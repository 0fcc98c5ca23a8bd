"""The workload may not slow down by more than the user allows."""

from grace.core import reasons
from grace.core.reasons import Reason
from grace.gates.prototype import Prototype


def judge(prototype: Prototype) -> Reason | None:
    if prototype.max_slowdown is None or not (speedup := prototype.speedup()):
        return None
    return reasons.TOO_SLOW if speedup.slowdown_percent > prototype.max_slowdown else None
