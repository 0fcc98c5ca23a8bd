"""No workload may slow down by more than the user allows."""

from grace.core import reasons
from grace.core.reasons import Reason
from grace.gates.prototype import Prototype


def judge(prototype: Prototype) -> Reason | None:
    if prototype.max_slowdown is None or not (speedup := prototype.speedup()):
        return None
    worst = max(one.slowdown_percent for one in speedup.workloads or [speedup])
    return reasons.TOO_SLOW if worst > prototype.max_slowdown else None
