"""The launcher's slow path: clang has written its object, and the engine tries to beat it."""

from pathlib import Path

import msgspec

from grace.api.run import Defaults, Run
from grace.api.session import open_engine
from grace.config import Settings
from grace.core.commands import CommandFailed
from grace.core.errors import UsageError
from grace.core.queries import Objective
from grace.core.recipe import Candidate, Recipe
from grace.toolchain.objects import code_digest
from grace.toolchain.route import Route
from grace.tuning.functions import refitted
from grace.tuning.ledger import Ledger
from grace.tuning.shipping import Shipper, Terms

_DEFAULTS = Defaults(refine="functions", top=16, thorough=False)


def for_builds(settings: Settings, objective: Objective = "size") -> Settings:
    if settings.passes == "unsound":
        raise UsageError("builds refuse the unsound passes, which change what a program does")
    return msgspec.structs.replace(settings, objective=objective)


def _alone(settings: Settings) -> Settings:
    # The build tool decides how many cores are busy.
    return msgspec.structs.replace(for_builds(settings), jobs=1, scheduler=None)


def reapply(route: Route, output: Path, settings: Settings, locked: Recipe, scratch: Path) -> None:
    """Build a recipe for speed on changed code. Nothing here can time it, so it is only checked."""
    with open_engine(_alone(settings), route.toolchain) as engine:
        terms = Terms(max_stack_growth=settings.max_stack_growth)
        shipper = Shipper(engine, route, "runtime", route.unit.source, scratch, terms=terms)
        shipper.check_stack(locked)
        shipper.write(Candidate(locked, 0), output, ".o")


def improve(
    route: Route,
    output: Path,
    settings: Settings,
    locked: Recipe | None,
    scratch: Path,
    code: str = "",
) -> tuple[int, int]:
    """Search, or try only the `locked` recipe. Returns the bytes before and after.

    If the recipe gives the locked `code`, it has been judged already, and by more than its size.
    """
    settings = _alone(settings)
    run = Run(settings, _DEFAULTS)
    name, plain = route.unit.source, output.read_bytes()
    with open_engine(settings, route.toolchain) as engine:
        if locked:
            shipper = Shipper(engine, route, "size", name, scratch, plain, run.terms)
            recipe = refitted(Ledger(engine.evaluator("size"), shipper.program), locked)
        else:
            search = run.search(
                engine, route, name, scratch, budget_s=settings.budget, baseline_object=plain
            )
            shipper, best = search.shipper, search.tuner.best
            recipe = best.recipe if best else None
        try:
            if recipe and code_digest(shipper.file(recipe, ".o").read_bytes()) == code:
                winner: Candidate | None = Candidate(recipe, shipper.cost(recipe))
            else:
                winner = shipper.candidate(recipe) if recipe else None
        except CommandFailed:
            winner = None
        if winner:
            shipper.write(winner, output, ".o")
    return shipper.baseline, winner.cost if winner else shipper.baseline
