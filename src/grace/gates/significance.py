"""A speed-up must hold on fresh runs.

This gate is in no registry, since only a run's last pick may meet it: with several, the chance of
a false claim would add up.
"""

import logging
from typing import NamedTuple

from grace.core import reasons
from grace.core.reasons import Reason
from grace.core.speedup import Speedup
from grace.core.trial import Stop
from grace.evaluators.clock import Misbehaved
from grace.gates.prototype import Prototype

log = logging.getLogger(__name__)


class Proof(NamedTuple):
    """With no `objection`, the `speedup` is real."""

    speedup: Speedup | None
    objection: Reason | None


def judge(prototype: Prototype, stop: Stop) -> Proof:
    assert prototype.clock
    try:
        speedup = prototype.clock.compare(prototype.fresh_workload(), stop)
        proof = Proof(speedup, None if speedup.is_significant else reasons.NOT_PROVEN)
    except Misbehaved as error:
        proof = Proof(None, error.reason)
    log.debug("%s: %s", prototype, proof)
    return proof
