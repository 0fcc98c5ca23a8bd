"""No chain of calls may take more stack than the limit allows above the baseline's."""

import logging

from grace.building.unit import Unit
from grace.core import reasons
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import Stop

log = logging.getLogger(__name__)


def judge(unit: Unit, recipe: Recipe, stop: Stop) -> Reason | None:
    if not (excess := unit.stack_limit and unit.stack_limit.excess(unit.stack_usage(recipe))):
        return None
    log.debug("%s: %s", unit.name, excess.detail)
    return reasons.STACK_GROWTH
