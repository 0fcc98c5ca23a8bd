"""Gates: the reasons to turn down a candidate that beats the baseline, a file each.

A unit gate looks at one unit's files. A program gate looks at the user's whole program with the
candidate in it. Each is a function that returns its reason, or None to let the candidate pass.
"""

import logging

from grace.building.unit import Unit
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.evaluators.clock import Misbehaved
from grace.gates import behaviour, contract, image, slowdown, stack, tests
from grace.gates.prototype import Prototype

# The cheapest go first.
UNIT_GATES = (contract.judge, stack.judge)
PROGRAM_GATES = (image.judge, tests.judge, behaviour.judge, slowdown.judge)

log = logging.getLogger(__name__)


def judge_unit(unit: Unit, recipe: Recipe, stop: Stop = NEVER) -> Reason | None:
    """The first unit gate's objection. A recipe that cannot be built raises CommandFailed."""
    reason = next(filter(None, (gate(unit, recipe, stop) for gate in UNIT_GATES)), None)
    if reason:
        log.debug("%s: %s: %r", unit.name, recipe, reason)
    return reason


def judge_program(prototype: Prototype) -> Reason | None:
    """The first program gate's objection."""
    try:
        reason = next(filter(None, (gate(prototype) for gate in PROGRAM_GATES)), None)
    except Misbehaved as error:
        reason = error.reason
    log.debug("%s: %s", prototype, repr(reason) if reason else "passes")
    return reason
