"""A smaller object must not make the linked image larger."""

from grace.core import reasons
from grace.core.reasons import Reason
from grace.gates.prototype import Prototype


def judge(prototype: Prototype) -> Reason | None:
    return reasons.ENLARGES_IMAGE if prototype.flash_growth() > 0 else None
