"""Enters a unit's recipes in a race: builds each, whole or as a draft, and links it."""

import logging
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

log = logging.getLogger(__name__)


class Racing:
    """The unit gates see a drafted recipe only once it has won, and is built whole."""

    def __init__(self, unit: Unit, testbed: Testbed, threads: int, trial_seconds: float) -> None:
        assert testbed.clock
        self._unit = unit
        self._testbed = testbed
        self._drafts: Drafts | None = None
        self._drafted: dict[Recipe, Path] = {}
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
        if self._drafts and (draft := self._drafts.file(recipe, stop)):
            self._drafted[recipe] = draft
            return _digest(draft)
        built = self._unit.builder.file(recipe, ".o", stop)
        if reason := gates.judge_unit(self._unit, recipe, stop):
            raise CommandFailed(reason.label)
        return _digest(built)

    def _prepare(self, recipe: Recipe) -> Workload:
        if draft := self._drafted.get(recipe):
            return self._testbed.draft(recipe, draft).workload()
        return self._testbed.prototype(recipe).workload()


def _digest(built: Path) -> str:
    return code_digest(data := built.read_bytes()) + relocation_digest(data)
