"""One method on one program, under the rules that hold for all."""

import functools
import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from grace.api.session import open_engine
from grace.api.train import features_of
from grace.bench.journal import Benched, Setup
from grace.bench.method import Counted, Method, Problem, Tally
from grace.config import Settings
from grace.core import catalogue
from grace.core.commands import CommandFailed
from grace.core.errors import GraceError, InputError
from grace.core.outcome import Measured
from grace.core.queries import CpuTime, ReadClock
from grace.core.recipe import Recipe
from grace.core.scratch import scratch_folder
from grace.core.trial import Source, Stop, Trial
from grace.engine.engine import Engine
from grace.toolchain.clang import Unit
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import usable_genes
from grace.toolchain.route import Route
from grace.tuning.shipping import Shipper, Terms

_SHIPPING_ATTEMPTS = 3


@dataclass(frozen=True)
class Entrant:
    name: str
    method: type[Method]
    encoding: str
    model: Any


@dataclass(frozen=True)
class Subject:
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

    def route(self, subject: Subject) -> Route:
        level = catalogue.default_level(self.setup.objective)
        return Route(self.toolchain, Unit(str(subject.path)).with_default_level(level))

    def run(self, entrant: Entrant, subject: Subject) -> Benched:
        # A worker of its own and no result cache, so that no method profits from another's trials.
        alone = msgspec.structs.replace(self.settings, jobs=1, no_cache=True)
        terms = Terms(mcpu=self.setup.mcpu, counts_debug=self.setup.protocol == "paper")
        with (
            open_engine(alone, self.toolchain) as engine,
            scratch_folder() as scratch,
        ):
            try:
                route, objective = self.route(subject), self.setup.objective
                shipper = Shipper(engine, route, objective, subject.name, scratch, terms=terms)
            except CommandFailed as error:
                raise InputError.about(subject.name, error) from None
            problem = self._problem(engine, shipper, subject)
            start = self._clock(engine, shipper.program.source)
            try:
                entrant.method(entrant.encoding, entrant.model).search(problem)
            except GraceError:
                raise
            except Exception as error:  # a user's method may raise anything
                raise InputError(f"{subject.name}: {entrant.name} raised {error!r}") from None
            seconds = max(0, self._clock(engine, shipper.program.source) - start)
            tally = problem.evaluator.tally
            genes, best = _shipped(shipper, tally)
        tuned = shipper.baseline if best is None else best
        return Benched(
            method=entrant.name,
            program=subject.name,
            baseline=shipper.baseline,
            tuned=tuned if self.setup.protocol == "paper" else min(tuned, shipper.baseline),
            best_before_fallback=best,
            evaluations=tally.evaluations,
            seconds=round(seconds, 3),
            failures=tally.failures,
            encoding=entrant.encoding,
            genes=genes,
            digest=subject.digest,
        )

    def _problem(self, engine: Engine, shipper: Shipper, subject: Subject) -> Problem:
        setup, program, conditions = self.setup, shipper.program, shipper.conditions
        standard = catalogue.STANDARD[setup.objective]
        genes = usable_genes(self.toolchain, setup.objective, setup.passes)
        [baseline] = engine.evaluator(setup.objective, conditions=conditions).measure(
            [Trial(program, standard)]
        )
        if not isinstance(baseline, Measured):
            raise InputError(f"{subject.name}: {baseline.reason}")
        tally = Tally(setup.evaluations)
        evaluator, observer = (
            Counted(engine.evaluator(setup.objective, self.stop, chosen), tally, frozenset(genes))
            for chosen in (conditions, msgspec.structs.replace(conditions, features=True))
        )
        seed = int.from_bytes(
            hashlib.sha256(ascii((setup.seed, subject.name)).encode()).digest()[:4]
        )
        features = functools.cache(lambda: features_of(engine, [program])[0])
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


def _shipped(shipper: Shipper, tally: Tally) -> tuple[catalogue.Genes, int | None]:
    """The method's best sequence, and its cost with stock tools."""
    for genes in tally.ranking()[:_SHIPPING_ATTEMPTS]:
        try:
            return genes, shipper.cost(Recipe(genes))
        except CommandFailed:
            tally.failures += 1
    return (), None
