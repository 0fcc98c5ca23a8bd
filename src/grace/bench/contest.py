"""One method on one program, under the rules that hold for all."""

import contextlib
import functools
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from grace import gates, objectives, routes
from grace.bench.journal import Benched, Setup
from grace.bench.method import Method, Problem, TalliedEvaluator, Tally
from grace.building.unit import Terms, Unit
from grace.config import Settings
from grace.core.compilation import Compilation
from grace.core.errors import CommandFailed, GraceError, InputError
from grace.core.outcome import Measured
from grace.core.queries import CpuTime, ReadClock
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import Source, Stop, Trial
from grace.engine.engine import Engine
from grace.engine.opening import open_engine
from grace.evaluators.workers import WorkerEvaluator
from grace.objectives.objective import Objective
from grace.routes.route import Route
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import usable_genes

_SHIPPING_ATTEMPTS = 3


@dataclass(frozen=True)
class Entrant:
    name: str
    method: type[Method]
    encoding: str
    model: Any


@dataclass(frozen=True)
class SuiteProgram:
    """`name` is suite/file."""

    name: str
    path: Path
    digest: str


@dataclass(frozen=True)
class Contest:
    settings: Settings
    setup: Setup
    toolchain: Toolchain
    stop: Stop

    @property
    def objective(self) -> Objective:
        return objectives.find(self.setup.objective)

    def route(self, subject: SuiteProgram) -> Route:
        file = Compilation(str(subject.path)).with_default_level(self.objective.level)
        return routes.of_file(file, self.toolchain)

    def run(self, entrant: Entrant, subject: SuiteProgram) -> Benched:
        # A worker of its own and no result cache, so that no method profits from another's trials.
        alone = msgspec.structs.replace(self.settings, jobs=1, no_cache=True)
        counts_debug = self.setup.protocol == "paper"
        terms = Terms(mcpu=self.setup.mcpu, counts_debug=counts_debug, is_for_use=False)
        with (
            open_engine(alone, self.toolchain) as engine,
            scratch_folder() as scratch,
        ):
            try:
                route = self.route(subject)
                unit = Unit.load(engine, route, self.objective, subject.name, scratch, terms)
                baseline = unit.cost(None)
            except CommandFailed as error:
                raise InputError.about(subject.name, error) from None
            problem = self._problem(engine, unit, subject)
            start = self._clock(engine, unit.program.source)
            try:
                entrant.method(entrant.encoding, entrant.model).search(problem)
            except GraceError:
                raise
            except Exception as error:  # a user's method may raise anything
                raise InputError(f"{subject.name}: {entrant.name} raised {error!r}") from None
            seconds = max(0, self._clock(engine, unit.program.source) - start)
            tally = problem.evaluator.tally
            recipe, best = _shipped(unit, tally)
        tuned = baseline if best is None else best
        return Benched(
            method=entrant.name,
            program=subject.name,
            baseline=baseline,
            tuned=tuned if self.setup.protocol == "paper" else min(tuned, baseline),
            best_before_fallback=best,
            evaluations=tally.evaluations,
            seconds=round(seconds, 3),
            failures=tally.failures,
            encoding=entrant.encoding,
            genes=recipe.genes,
            tails=recipe.tails,
            digest=subject.digest,
        )

    def _problem(self, engine: Engine, unit: Unit, subject: SuiteProgram) -> Problem:
        setup, program, conditions = self.setup, unit.program, unit.conditions
        standard = self.objective.standard
        genes = usable_genes(self.toolchain, self.objective.aim, setup.passes)
        [baseline] = unit.evaluator().measure([Trial(program, standard)])
        if not isinstance(baseline, Measured):
            raise InputError(f"{subject.name}: {baseline.reason}")
        tally = Tally(setup.evaluations)
        evaluator, observer = (
            TalliedEvaluator(
                WorkerEvaluator(engine, setup.objective, self.stop, chosen), tally, frozenset(genes)
            )
            for chosen in (conditions, msgspec.structs.replace(conditions, features=True))
        )
        seed = int.from_bytes(
            hashlib.sha256(ascii((setup.seed, subject.name)).encode()).digest()[:4]
        )
        features = functools.cache(lambda: engine.features([program])[0])
        return Problem(
            program,
            setup.objective,
            genes,
            standard,
            baseline.cost,
            seed,
            evaluator,
            observer,
            features,
            self.toolchain.major,
        )

    def _clock(self, engine: Engine, source: Source) -> float:
        """The CPU time of this thread and its worker. A cluster's workers are shared, so there the
        wall clock stands in."""
        if self.settings.scheduler:
            return time.monotonic()
        [worker] = engine.ask([(source, ReadClock())])
        return time.thread_time() + (worker.seconds if isinstance(worker, CpuTime) else 0)


def _shipped(unit: Unit, tally: Tally) -> tuple[Recipe, int | None]:
    """The method's best recipe that passes the gates, and its cost with stock tools."""
    for recipe in sorted(tally.recipes, key=lambda r: tally.recipes[r])[:_SHIPPING_ATTEMPTS]:
        with contextlib.suppress(CommandFailed):
            if not gates.judge_unit(unit, recipe):
                return recipe, unit.cost(recipe)
        tally.failures += 1
    return Recipe(()), None
