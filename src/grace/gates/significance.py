"""A speed-up must hold on fresh runs, and at no workload's cost.

This gate is in no registry, since only a run's last pick may meet it: with several, the chance of
a false claim would add up.
"""

import logging
from typing import NamedTuple

from grace.core import reasons
from grace.core.reasons import Reason
from grace.core.speedup import Speedup
from grace.core.trial import Stop
from grace.evaluators.clock import AMPLE_PAIRS, USUAL_PAIRS, Clock, Misbehaved, Workload
from grace.gates.prototype import Prototype

log = logging.getLogger(__name__)


class Proof(NamedTuple):
    """With no `objection`, the `speedup` is real."""

    speedup: Speedup | None
    objection: Reason | None


def judge(prototype: Prototype, stop: Stop) -> Proof:
    assert prototype.clock
    try:
        return judge_workload(prototype.clock, prototype.fresh_workload(), stop)
    except Misbehaved as error:
        return Proof(None, error.reason)


def judge_workload(clock: Clock, workload: Workload, stop: Stop) -> Proof:
    """A budget may allow more pairs of runs than are worth waiting for without one."""
    try:
        speedup = clock.compare(workload, stop, AMPLE_PAIRS if stop.has_deadline else USUAL_PAIRS)
        doubt = None if speedup.is_significant else reasons.NOT_PROVEN
        proof = Proof(speedup, reasons.SLOWS_A_WORKLOAD if speedup.slows_a_workload else doubt)
    except Misbehaved as error:
        proof = Proof(None, error.reason)
    log.debug("the confirmation: %s", proof)
    return proof
