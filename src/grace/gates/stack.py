"""No function's stack frame may grow by more than the limit."""

from grace.building.unit import Unit
from grace.core import reasons
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import Stop


def judge(unit: Unit, recipe: Recipe, stop: Stop) -> Reason | None:
    if (limit := unit.stack_limit) is None:
        return None
    most = max(unit.stack_growth(recipe).values(), default=0)
    return reasons.STACK_GROWTH if most > limit else None
