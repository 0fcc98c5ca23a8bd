"""A tuned link must take the same archive members, constructors and definitions as the plain."""

import logging

from grace.building.unit import Unit
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import Stop

log = logging.getLogger(__name__)


def judge(unit: Unit, recipe: Recipe, stop: Stop) -> Reason | None:
    reference = unit.reference
    for breach in reference.linkage_breaches(unit.builder, recipe, stop) if reference else ():
        log.debug("%s: %s", unit.name, breach)
        return breach.reason
    return None
