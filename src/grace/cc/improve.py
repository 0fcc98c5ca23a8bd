"""The launcher's slow path: clang has written its object, and the engine tries to beat it."""

from pathlib import Path

import msgspec

from grace.api.run import Defaults, Run
from grace.api.session import open_engine
from grace.config import Settings
from grace.core.commands import CommandFailed
from grace.core.errors import UsageError
from grace.core.recipe import Candidate, Recipe
from grace.toolchain.route import Route
from grace.tuning.functions import refitted
from grace.tuning.ledger import Ledger
from grace.tuning.shipping import Shipper

_DEFAULTS = Defaults(refine="functions", top=16, thorough=False)


def for_builds(settings: Settings) -> Settings:
    if settings.passes == "unsound":
        raise UsageError("builds refuse the unsound passes, which change what a program does")
    return msgspec.structs.replace(settings, objective="size")


def improve(
    route: Route, output: Path, settings: Settings, locked: Recipe | None, scratch: Path
) -> tuple[int, int]:
    """Search, or try only the `locked` recipe. Returns the bytes before and after."""
    # The build tool decides how many cores are busy.
    settings = msgspec.structs.replace(for_builds(settings), jobs=1, scheduler=None)
    name, plain = route.unit.source, output.read_bytes()
    winner = None
    with open_engine(settings, route.toolchain) as engine:
        if locked:
            shipper = Shipper(engine, route, "size", name, scratch, plain)
            recipe = refitted(Ledger(engine.evaluator("size"), shipper.program), locked)
            winner = Candidate(recipe, 0) if recipe else None
        else:
            search = Run(settings, _DEFAULTS).search(
                engine, route, name, scratch, budget_s=settings.budget, baseline_object=plain
            )
            shipper, winner = search.shipper, search.tuner.best
        try:
            winner = shipper.rebuilt(winner)
        except CommandFailed:
            winner = None
        if winner:
            shipper.write(winner, output, ".o")
    return shipper.baseline, winner.cost if winner else shipper.baseline
