"""The tuned module must pass LLVM's verifier, and keep what the rest of the program relies on."""

import logging

from grace.building.unit import Unit
from grace.core import reasons
from grace.core.outcome import Measured
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import Stop

log = logging.getLogger(__name__)


def judge(unit: Unit, recipe: Recipe, stop: Stop) -> Reason | None:
    if isinstance(answer := unit.audit(recipe, stop), Measured):
        return None
    log.debug("%s: %s", unit.name, answer.reason)
    return reasons.INVALID_RESULT
