"""The launcher's slow path: the engine tries to beat the compiler's own output."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from grace import gates
from grace.building.unit import Terms, Unit
from grace.cc.own_command import OwnCommand
from grace.config import Settings
from grace.core.errors import CommandFailed
from grace.core.limits import Limits
from grace.core.reasons import Reason
from grace.core.recipe import Candidate
from grace.core.scratch import scratch_folder
from grace.core.trial import Stop
from grace.driver.incumbent import revived
from grace.driver.result import Result
from grace.driver.tuning import Defaults, Tuning
from grace.engine.opening import open_engine
from grace.lock import LockEntry
from grace.routes.route import Route
from grace.toolchain.elf import is_elf

_DEFAULTS = Defaults(refine="tables,functions", thorough=False)


class Improvement(NamedTuple):
    """The bytes before and after, if they count, and what stood in the way of any recipe."""

    before: int = 0
    after: int = 0
    obstacle: Reason | None = None
    entry: LockEntry | None = None


def improve(
    route: Route, settings: Settings, entries: Sequence[LockEntry], own: OwnCommand
) -> Improvement:
    """Search, or try only a locked recipe. Either way the output is written."""
    step = route.step
    # The build tool decides how many cores are busy.
    settings = msgspec.structs.replace(settings.for_builds(step.objective), jobs=1, scheduler=None)
    tuning = Tuning(settings, _DEFAULTS)
    terms = tuning.terms
    if not route.is_whole_program:  # the user's own link may overflow where the tuned one fits
        own.run()
        terms = _as_locked(replace(terms, plain=Path(step.output).read_bytes()), entries[:1])
    entry = winner = None
    with open_engine(settings, route.toolchain) as engine, scratch_folder() as scratch:
        if entries:
            unit = Unit.load(engine, route, tuning.objective, step.name, scratch, terms)
            result, entry, winner = _retried(unit, entries, settings)
        else:
            result = tuning.tune(
                engine, route, step.name, scratch, budget_s=settings.budget, terms=terms
            )
            winner = result.rebuilt(result.winner.recipe) if result.winner else None
        builder = result.unit.builder
        if not winner:
            own.run()
        elif route.is_whole_program:
            own.stand_in(result.unit.route, builder.file(winner.recipe, ".bc"), winner.recipe)
        else:
            own.write_over(builder, winner.recipe)
    after = winner.cost if winner else result.baseline
    return Improvement(result.baseline, after, result.obstacle, entry)


def _as_locked(terms: Terms, entries: Sequence[LockEntry]) -> Terms:
    """With what `grace project` saw of the link, so that the same bytes count as did then."""
    for entry in entries:
        terms = replace(terms, supplied=frozenset(entry.borrowed))
        if entry.unneeded is not None and terms.plain and is_elf(terms.plain):
            from grace.toolchain.image import Sections  # its import would slow every compile

            defined = Sections(terms.plain).defined
            terms = replace(terms, needed=frozenset(defined.keys() - {*entry.unneeded}))
    return terms


def _retried(
    unit: Unit, entries: Sequence[LockEntry], settings: Settings
) -> tuple[Result, LockEntry, Candidate | None]:
    if unit.obstacle:
        return Result(unit=unit, baseline=0, obstacle=unit.obstacle), entries[0], None
    seconds = Limits(settings.trial_seconds).seconds_to_build(unit.program.source.data)
    if unit.objective.is_timed:  # nothing here can time it, so it is only judged
        recipe = entries[0].recipe
        assert recipe
        if reason := gates.judge_unit(unit.afresh(), recipe, Stop(time.monotonic() + seconds)):
            raise CommandFailed(f"its locked recipe {reason}")
        return Result(unit=unit, baseline=0), entries[0], Candidate(recipe, 0)
    untried = Result(unit=unit, baseline=unit.cost(None))
    entry = min(entries, key=lambda entry: abs(entry.baseline - untried.baseline))
    stop = Stop(time.monotonic() + seconds)
    return untried, entry, revived(untried, entry, stop, is_trusted=True)
