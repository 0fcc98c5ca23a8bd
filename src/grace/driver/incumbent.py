"""An incumbent: a locked recipe, tried on its unit as that is now."""

from grace.building.unit import Unit
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import Stop
from grace.driver.result import Result
from grace.evaluators.workers import WorkerEvaluator
from grace.lock import LockEntry
from grace.stages.functions import refitted
from grace.stages.ledger import Ledger
from grace.toolchain.objects import code_digests


def is_as_locked(unit: Unit, recipe: Recipe, entry: LockEntry) -> bool:
    return entry.code in code_digests(unit.builder.file(recipe).read_bytes())


def revived(untried: Result, entry: LockEntry, stop: Stop, *, is_trusted: bool) -> Candidate | None:
    """At its cost as shipped, if it still wins and may ship.

    Where it gives the locked code and that `is_trusted`, it has been judged by more than its size.
    One that cannot be built raises CommandFailed.
    """
    unit = untried.unit
    evaluator = WorkerEvaluator(unit.engine, unit.objective.name, mandate=unit.builder.mandate)
    ledger = Ledger(lambda stop: evaluator, unit.program)
    if not (recipe := entry.recipe and refitted(ledger, entry.recipe)):
        return None
    unit.builder.file(recipe, ".o", stop)
    if not (is_trusted and is_as_locked(unit, recipe, entry)):
        return untried.rebuilt(recipe)
    assert unit.reference
    if any(unit.reference.lasting_breaches(unit.builder, recipe)):
        return None
    return Candidate(recipe, unit.afresh().cost(recipe))
