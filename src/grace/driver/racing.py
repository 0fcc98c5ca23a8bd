"""Enters a unit's recipes in a race: builds each, whole or as a draft, and links it."""

import contextlib
import logging
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from grace import gates
from grace.building.drafts import Drafts
from grace.building.unit import Unit
from grace.core.errors import CommandFailed
from grace.core.recipe import Recipe
from grace.core.trial import Stop
from grace.evaluators.clock import Workload
from grace.evaluators.timed import TimedEvaluator
from grace.gates import behaviour
from grace.gates.prototype import Testbed
from grace.stages.ledger import RacingLedger
from grace.stages.strategy import Strategy
from grace.toolchain.objects import code_digest, relocation_digest

_LEAST_PATIENCE_S, _USUAL_BUILDS = 2, 5

log = logging.getLogger(__name__)


class _Patience:
    """Cuts off a build that takes far longer than most have.

    Forced unrolling can blow up a nest of loops, and one such build would use up the budget.
    """

    def __init__(self) -> None:
        self._seconds: list[float] = []

    @contextlib.contextmanager
    def within(self, stop: Stop) -> Iterator[Stop]:
        start = time.monotonic()
        if self._seconds:
            usual_s = statistics.median_high(self._seconds)
            stop = stop.until(start + max(_LEAST_PATIENCE_S, _USUAL_BUILDS * usual_s))
        yield stop
        self._seconds.append(time.monotonic() - start)


class Racing:
    """The unit gates see a drafted recipe only once it has won, and is built whole."""

    def __init__(self, unit: Unit, testbed: Testbed, threads: int, trial_seconds: float) -> None:
        assert testbed.clock
        self._unit = unit
        self._testbed = testbed
        self._drafts: Drafts | None = None
        self._drafted: dict[Recipe, Path] = {}
        self._for_drafts, self._for_wholes = _Patience(), _Patience()
        evaluator = TimedEvaluator(
            clock=testbed.clock,
            build=self._build,
            prepare=self._prepare,
            seen={_digest(unit.builder.file(None))} if testbed.times_the_unit else set(),
            threads=threads,
            trial_seconds=trial_seconds,
        )
        is_profiled = unit.may_be_profiled
        self.ledger = RacingLedger(evaluator.until, unit.program, may_be_profiled=is_profiled)

    def start_drafting(self, strategy: Strategy) -> bool:
        """Only if the unit has a core, and the program behaves with that cut out."""
        if not (strategy.hot_spots and strategy.hot_spots.core):
            return False
        drafts, standard = Drafts(self._unit, strategy.hot_spots.core), Recipe(strategy.standard)
        if not (unchanged := drafts.cut(standard)):
            return False
        if objection := behaviour.judge(self._testbed.draft(standard, unchanged)):
            log.debug("%s: is not drafted, since a draft %s", self._unit.name, objection)
            return False
        self._drafts = drafts
        return True

    def _build(self, recipe: Recipe, stop: Stop) -> str:
        if self._drafts and self._drafts.prepare(recipe):
            with self._for_drafts.within(stop) as limit:
                draft = self._drafted[recipe] = self._drafts.file(recipe, limit)
            return _digest(draft)
        with self._for_wholes.within(stop) as limit:
            built = self._unit.builder.file(recipe, ".o", limit)
        if reason := gates.judge_unit(self._unit, recipe, stop):
            raise CommandFailed(reason.label)
        return _digest(built)

    def _prepare(self, recipe: Recipe) -> Workload:
        if draft := self._drafted.get(recipe):
            return self._testbed.draft(recipe, draft).workload()
        return self._testbed.prototype(recipe).workload()


def _digest(built: Path) -> str:
    return code_digest(data := built.read_bytes()) + relocation_digest(data)
