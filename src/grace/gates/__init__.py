"""Gates: the reasons to turn down a candidate that beats the baseline, a file each.

A unit gate looks at one unit's files. A program gate looks at the user's whole program with the
candidate in it. Each is a function that returns its reason, or None to let the candidate pass.
"""

import functools
import importlib
import logging
from collections.abc import Callable

from grace.building.unit import Unit
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.evaluators.clock import Misbehaved
from grace.gates.prototype import Prototype

# Each is the function `judge` in the file of that name. The cheapest go first.
_UNIT_GATES = ("contract", "outline", "linkage", "stack")
_PROGRAM_GATES = ("flash", "image_linkage", "tests", "behaviour", "slowdown")

log = logging.getLogger(__name__)


@functools.cache
def _gates(names: tuple[str, ...]) -> list[Callable[..., Reason | None]]:
    return [importlib.import_module(f"{__name__}.{name}").judge for name in names]


def judge_unit(unit: Unit, recipe: Recipe, stop: Stop = NEVER) -> Reason | None:
    """The first unit gate's objection. A recipe that cannot be built raises CommandFailed."""
    reason = next(filter(None, (gate(unit, recipe, stop) for gate in _gates(_UNIT_GATES))), None)
    if reason:
        log.debug("%s: %s: %r", unit.name, recipe, reason)
    return reason


def judge_program(prototype: Prototype) -> Reason | None:
    """The first program gate's objection."""
    try:
        reason = next(filter(None, (gate(prototype) for gate in _gates(_PROGRAM_GATES))), None)
    except Misbehaved as error:
        reason = error.reason
    log.debug("%s: %s", prototype, repr(reason) if reason else "passes")
    return reason
