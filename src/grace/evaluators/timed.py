"""The evaluator for run time: it builds a batch as it would ship, then races it on the workload.

Building and timing never overlap. A cost from here is not yet a result: the fastest of many noisy
timings is partly luck, so a gate confirms the winner on fresh runs.
"""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from grace.core import reasons
from grace.core.errors import CommandFailed
from grace.core.outcome import Disqualified, Measured, Outcome, Outpaced, Skipped
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop, Trial
from grace.evaluators.clock import Clock, Misbehaved, Workload

_LEADERS = 3
# Of the time left, the most that building one batch may take, so that it can still be raced.
_BUILDING_SHARE = 0.6

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TimedEvaluator:
    """Costs are nanoseconds, and compare only within a batch. Only its leaders have one.

    `build` returns a digest of a recipe's code, or raises CommandFailed. `prepare` makes a built
    recipe ready to run. Code whose digest is in `seen` is not timed again.
    """

    clock: Clock
    build: Callable[[Recipe, Stop], str]
    prepare: Callable[[Recipe], Workload]
    seen: set[str]
    threads: int
    trial_seconds: float
    stop: Stop = NEVER
    leaders: dict[Recipe, tuple[Workload, Measured]] = field(default_factory=dict)

    def until(self, stop: Stop) -> "TimedEvaluator":
        return replace(self, stop=stop)

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        recipes = [trial.recipe for trial in trials]
        entrants = {r: self.leaders[r][0] for r in recipes if r in self.leaders}
        outcomes: dict[Recipe, Outcome] = {r: self.leaders[r][1] for r in entrants}
        newcomers = [recipe for recipe in recipes if recipe not in entrants]
        for recipe, code in zip(newcomers, self._build_all(newcomers), strict=True):
            outcomes[recipe] = Outpaced()
            if not isinstance(code, str) or self.stop.reached():
                outcomes[recipe] = Skipped() if isinstance(code, str) else code
            elif code not in self.seen:
                self.seen.add(code)
                try:
                    entrants[recipe] = self.prepare(recipe)
                except Misbehaved as error:
                    outcomes[recipe] = Disqualified(error.reason)
        if entrants.keys() - self.leaders.keys():
            outcomes |= self._race(entrants)
        return [outcomes[recipe] for recipe in recipes]

    def _build_all(self, recipes: Sequence[Recipe]) -> list[str | Skipped | Disqualified]:
        now, stop = time.monotonic(), self.stop
        building = stop.until(now + (stop.deadline - now) * _BUILDING_SHARE)

        def code_of(recipe: Recipe) -> str | Skipped | Disqualified:
            if building.reached():
                return Skipped()
            limit = time.monotonic() + self.trial_seconds
            try:
                return self.build(recipe, Stop(min(limit, stop.deadline)))
            except CommandFailed as error:
                log.debug("%s: cannot be built: %s", recipe, error)
                return Skipped() if stop.reached() else Disqualified(reasons.CANNOT_BE_BUILT)

        with ThreadPoolExecutor(self.threads) as threads:
            return list(threads.map(code_of, recipes))

    def _race(self, entrants: dict[Recipe, Workload]) -> dict[Recipe, Outcome]:
        outcomes: dict[Recipe, Outcome] = {}

        def reject(recipe: Recipe, reason: Reason) -> None:
            outcomes[recipe] = Disqualified(reason)

        shares = self.clock.race(entrants, _LEADERS, self.stop, reject)
        if shares is None:  # there was no time for a round, so the leaders stand
            return outcomes
        self.leaders.clear()
        for recipe, share in shares.items():
            if share < 1:
                cost = Measured(round(share * self.clock.nanoseconds))
                self.leaders[recipe] = (entrants[recipe], cost)
        leading = {recipe: cost for recipe, (_, cost) in self.leaders.items()}
        return {**dict.fromkeys(entrants, Outpaced()), **outcomes, **leading}
