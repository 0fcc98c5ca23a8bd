"""The launcher's slow path: clang has written its output, and the engine tries to beat it."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from grace import gates
from grace.building.unit import Unit
from grace.config import Settings
from grace.core.errors import CommandFailed
from grace.core.reasons import Reason
from grace.core.recipe import Candidate, Recipe
from grace.core.scratch import scratch_folder
from grace.driver.result import Result
from grace.driver.tuning import Defaults, Tuning
from grace.engine.opening import open_engine
from grace.evaluators.workers import WorkerEvaluator
from grace.lock import LockEntry
from grace.routes.route import Route
from grace.stages.functions import refitted
from grace.stages.ledger import Ledger
from grace.toolchain.objects import code_digest

_DEFAULTS = Defaults(refine="functions", thorough=False)

log = logging.getLogger(__name__)


class Improvement(NamedTuple):
    """The bytes before and after, if they count, and what stood in the way of any recipe."""

    before: int = 0
    after: int = 0
    obstacle: Reason | None = None


def improve(route: Route, settings: Settings, entry: LockEntry | None) -> Improvement:
    """Search, or try only the locked recipe."""
    step, output = route.step, Path(route.step.output)
    # The build tool decides how many cores are busy.
    settings = msgspec.structs.replace(settings.for_builds(step.objective), jobs=1, scheduler=None)
    tuning = Tuning(settings, _DEFAULTS)
    supplied = frozenset(entry.borrowed if entry else ())
    terms = replace(tuning.terms, plain=output.read_bytes(), supplied=supplied)
    with open_engine(settings, route.toolchain) as engine, scratch_folder() as scratch:
        if entry and entry.recipe:
            unit = Unit.load(engine, route, tuning.objective, step.name, scratch, terms)
            if unit.obstacle:
                return Improvement(obstacle=unit.obstacle)
            if unit.objective.is_timed:
                _reapply(unit, entry.recipe, output)
                return Improvement()
            result = Result(unit=unit, baseline=unit.cost(None))
            winner = _retried(result, entry.recipe, entry.code)
        else:
            result = tuning.tune(
                engine, route, step.name, scratch, budget_s=settings.budget, terms=terms
            )
            winner = result.rebuilt(result.winner.recipe) if result.winner else None
        if winner:
            result.unit.write(winner.recipe, output)
    return Improvement(result.baseline, winner.cost if winner else result.baseline, result.obstacle)


def _reapply(unit: Unit, locked: Recipe, output: Path) -> None:
    """Build a recipe for speed on changed code. Nothing here can time it, so it is only judged."""
    if reason := gates.judge_unit(unit.afresh(), locked):
        raise CommandFailed(f"its locked recipe {reason}")
    unit.write(locked, output)


def _retried(result: Result, locked: Recipe, code: str) -> Candidate | None:
    unit = result.unit
    evaluator = WorkerEvaluator(unit.engine, unit.objective.name, mandate=unit.builder.mandate)
    if not (recipe := refitted(Ledger(lambda stop: evaluator, unit.program), locked)):
        return None
    try:
        if code_digest(unit.builder.file(recipe).read_bytes()) == code:
            # This very code has been judged already, and by more than its size.
            assert unit.reference
            if any(unit.reference.lasting_breaches(unit.builder, recipe)):
                return None
            return Candidate(recipe, unit.afresh().cost(recipe))
    except CommandFailed as error:
        log.debug("%s: its locked recipe cannot be built: %s", unit.name, error)
        return None
    return result.rebuilt(recipe)
