"""The program must pass the user's own tests."""

from grace.core.reasons import Reason
from grace.gates.prototype import Prototype


def judge(prototype: Prototype) -> Reason | None:
    return prototype.test()
