"""`grace tune --objective runtime` for one input."""

import time
from pathlib import Path

import msgspec

from grace.api.inputs import Input
from grace.api.records import Tuned
from grace.api.run import Run, describe, warn_about_optnone
from grace.core.recipe import Candidate
from grace.core.trial import Stop
from grace.engine.engine import Engine
from grace.toolchain.clang import form_of
from grace.toolchain.route import Route
from grace.tuning.checking import Checker, Commands
from grace.tuning.shipping import Shipper
from grace.tuning.speed import SpeedSearch
from grace.tuning.timing import Misbehaved


def tune_for_speed(
    run: Run,
    engine: Engine,
    route: Route,
    item: Input,
    output: Path,
    scratch: Path,
    commands: Commands,
) -> Tuned:
    start, settings = time.monotonic(), run.settings
    stop = Stop(start + (settings.budget or float("inf")), (run.interrupted,))
    shipper = Shipper(engine, route, "runtime", item.name, scratch, terms=run.terms)
    warn_about_optnone(shipper.program)
    checker = Checker(commands, shipper)
    clock = checker.clock
    assert clock
    strategy = run.strategy(shipper, form_of(output))
    search = SpeedSearch(shipper, strategy, clock, checker.workload, settings.slots)
    finalists = search.run(clock.leaving_time_to_compare(stop))

    winner, speedup = None, None
    # Only one is put to the test: with several, the chance of a false claim would add up.
    if recipe := next(filter(checker.accepts, finalists), None):
        try:
            speedup = checker.confirm(recipe, stop)
            winner = Candidate(recipe, speedup.tuned_ns) if speedup.is_significant else None
        except Misbehaved as error:
            checker.rejected[str(error)] += 1
    shipper.baseline = speedup.baseline_ns if speedup else round(1e9 * clock.seconds)
    if item.output:
        shipper.write(winner, item.output, form_of(output))
    rejected = search.rejected + checker.rejected
    return msgspec.structs.replace(
        describe(shipper, winner, output, written=bool(item.output)),
        evaluations=search.evaluations,
        failures=rejected.total(),
        seconds=round(time.monotonic() - start, 3),
        speedup=speedup if winner else None,
        rejected=dict(rejected),
    )
