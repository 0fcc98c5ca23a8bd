"""Every image must keep its constructors' order, and the definition of each weak symbol."""

import logging

from grace.core.reasons import Reason
from grace.gates.prototype import Prototype

log = logging.getLogger(__name__)


def judge(prototype: Prototype) -> Reason | None:
    for breach in prototype.linkage_breaches():
        log.debug("%s: %s", prototype, breach)
        return breach.reason
    return None
