"""Heats: the coreset is raced on a file with and without a profile, and the better goes on."""

import time
from typing import NamedTuple

from grace.core.trial import Stop
from grace.driver.driver import Driver
from grace.driver.result import Result
from grace.stages.strategy import Strategy

# Of the time left, for each heat.
_HEAT_SHARE = 0.2
# A profile opens more stages, so the plain unit must lead by this.
_PLAIN_LEAD = 1.03


class Runner(NamedTuple):
    """The driver times its candidates against the plain unit's baseline."""

    driver: Driver
    strategy: Strategy


def search_the_better(plain: Runner, profiled: Runner, *, stop: Stop, build_s: float) -> Result:
    """A result with no winner is the plain unit's."""
    heat_s = _HEAT_SHARE * (stop.deadline - time.monotonic())

    def heat(runner: Runner) -> Result:
        now = time.monotonic()
        return runner.driver.run(
            runner.strategy.unrefined(), stop.until(now + heat_s), now - build_s
        )

    def final(runner: Runner) -> Result:
        return runner.driver.run(runner.strategy, stop, time.monotonic() - build_s)

    guided, unguided = heat(profiled), heat(plain)
    if not guided.winner or _PLAIN_LEAD * unguided.share_of_baseline < guided.share_of_baseline:
        return final(plain).with_trials_of(guided)
    result = final(profiled)
    return result.with_trials_of(unguided) if result.winner else unguided.with_trials_of(result)
