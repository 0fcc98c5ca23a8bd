"""On the user's workload, the program must end as the baseline does and print the same."""

from grace.core.reasons import Reason
from grace.evaluators.clock import Misbehaved
from grace.gates.prototype import Prototype


def judge(prototype: Prototype) -> Reason | None:
    try:
        if prototype.clock:
            prototype.clock.time(prototype.workload())
    except Misbehaved as error:
        return error.reason
    return None
