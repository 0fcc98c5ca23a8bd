"""Shares a deadline among the stages by the bytes that each is saving.

The stages run in their order, since each changes what the next sees. One goes on for as long as it
saves more for its effort than those after it would with the rest. The guide says what to expect of
each, and what the running one has saved corrects that.
"""

import functools
import math
import time
from collections.abc import Sequence

from grace.core.trial import Stop
from grace.core.yields import Curve, Yield, allot
from grace.stages.ledger import Ledger
from grace.stages.stage import Stage
from grace.stages.strategy import Strategy

_UNTRAINED, _NOTHING = Yield(percent=0.3, knee=4), Yield(percent=0, knee=1)
# What a module has beyond that is data, which the stages hardly shrink.
_MOST_BYTES_PER_INSTRUCTION = 6
_RESERVED_BUILDS = 2
_OVERTIME = 0.25  # of the search so far
_CONCLUDING_SHARE = 0.4  # of the time that is left, where other stages follow
# In trials: how much the guide's word weighs against a stage's own record, and how far back the
# speed of trials is remembered. Those that the cache answers take no time.
_GUIDES_WEIGHT, _MEMORY = 6, 6


def expected(strategy: Strategy, stage: type[Stage], size: int, instructions: int) -> Curve:
    found = _NOTHING if stage.is_brief else strategy.guide.yields.get(stage.__name__, _UNTRAINED)
    code_bytes = min(size, _MOST_BYTES_PER_INSTRUCTION * instructions)
    return found.curve(code_bytes, instructions, stage.overhead)


class Pacer:
    """`shipping_s` is a guess at what building a candidate takes."""

    def __init__(self, strategy: Strategy, ledger: Ledger, stop: Stop, shipping_s: float) -> None:
        self._strategy = strategy
        self._ledger = ledger
        self._stop = stop
        self._shipping_s = shipping_s
        self._start = time.monotonic()
        self._last = (self._start, ledger.effort.spent)
        self._recent = (shipping_s / 4, 0.5)

    def run(self, stages: Sequence[Stage]) -> None:
        ledger = self._ledger
        ledger.allow(self._stop.until(self._end()))
        ledger.measure_sequences([self._strategy.standard])
        ledger.note("Start")  # savings are counted from here
        for number, stage in enumerate(stages):
            if self._stop.reached():
                return
            if not ledger.costs:  # even the standard pipeline failed, so only the coreset can start
                if number == 0:
                    stage.run(None)
                continue
            if stage.is_brief:
                stage.run(None)
                stage.note()
                continue
            size, length = ledger.costs[ledger.best_stem()], ledger.program.facts.instructions
            curves = [expected(self._strategy, type(s), size, length) for s in stages[number:]]
            # Whatever is left over is the last one's.
            if allot(curves, self._effort_left())[0] <= 0 and number < len(stages) - 1:
                continue
            start = (ledger.effort.spent, size)
            ledger.follow(functools.partial(self._allowance, stage, curves, start))
            stage.run(None)
            ledger.allow(self._time_to_conclude(stage, is_last=number == len(stages) - 1))
            stage.conclude()
            stage.note()
            ledger.allow(self._stop.until(self._end()))

    def _time_to_conclude(self, stage: Stage, *, is_last: bool) -> Stop:
        """What a stage has found is lost unless one more trial is made, so that one may be late."""
        now, end = time.monotonic(), self._end()
        own_end = end if is_last else min(end, now + _CONCLUDING_SHARE * (end - now))
        if not stage.promised:
            return self._stop.until(own_end, end - own_end)
        leeway_s = end - own_end + _OVERTIME * (now - self._start)
        return self._stop.until(max(own_end, now + self._trial_s()), leeway_s)

    def _trial_s(self) -> float:
        now, spent = time.monotonic(), self._ledger.effort.spent
        if (effort := spent - self._last[1]) > 0:
            kept = math.exp(-effort / _MEMORY)
            seconds, trials = self._recent
            self._recent = (kept * seconds + now - self._last[0], kept * trials + effort)
            self._last = (now, spent)
        return max(self._recent[0] / self._recent[1], 1e-6)

    def _end(self) -> float:
        return self._stop.deadline - _RESERVED_BUILDS * max(self._shipping_s, self._trial_s())

    def _effort_left(self) -> float:
        return (self._end() - time.monotonic()) / self._trial_s()

    def _allowance(self, stage: Stage, curves: Sequence[Curve], start: tuple[float, int]) -> Stop:
        ledger, (own, *later) = self._ledger, curves
        # Half of the overhead comes before the search, and half after it.
        concluding = own.overhead / 2
        effort = ledger.effort.spent - start[0] - concluding
        # The outliner or the stack limit may void a promise, so none takes the later stages' time.
        promised = min(stage.promised, own.saving(effort))
        saved = start[1] - ledger.costs[ledger.best_stem()] + promised
        assumed = own.saving(_GUIDES_WEIGHT) or 1
        luck = (saved + assumed) / (own.saving(effort) + assumed)
        rest = own._replace(most=math.inf).after(max(effort, 0)).times(luck)
        left = self._effort_left() - concluding
        share = allot([rest, *later], left + min(effort, 0))[0] - min(effort, 0) if later else left
        end = time.monotonic() + share * self._trial_s()
        return self._stop.until(end, max(0, self._end() - end))
