"""The object as it ships must look to a link and a loader as the compiler's own does."""

import logging

from grace.building.unit import Unit
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import Stop

log = logging.getLogger(__name__)


def judge(unit: Unit, recipe: Recipe, stop: Stop) -> Reason | None:
    for breach in unit.outline_breaches(recipe, stop):
        log.debug("%s: %s", unit.name, breach)
        return breach.reason
    return None
