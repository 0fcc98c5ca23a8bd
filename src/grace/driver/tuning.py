"""One run of `tune`, `cc` or `project`: turns its settings into a strategy for each unit."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from grace import objectives
from grace.building.unit import Terms, Unit
from grace.config import Settings
from grace.core import arguments, catalogue
from grace.core.errors import InputError
from grace.core.limits import Limits
from grace.core.queries import PLAIN
from grace.core.recipe import Recipe
from grace.core.trial import Program, Stop
from grace.coreset import shipped
from grace.driver.driver import Driver
from grace.driver.heats import Runner, search_the_better
from grace.driver.hot_spots import hot_spots_of
from grace.driver.ordering import sequences_for
from grace.driver.result import Result
from grace.engine.engine import Engine
from grace.gates import significance
from grace.gates.prototype import Testbed
from grace.routes.route import Route
from grace.stages.preparing import guide_for, prepare_strategy, usual_coreset
from grace.stages.strategy import Strategy

# On a whole program, tails find what these would in less time.
_BREEDING = frozenset(("prefix", "append", "ga"))
_PROFILING_BUILDS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Defaults:
    """What a command does where the user does not say."""

    refine: str
    top: int | None = None
    thorough: bool = True


class Tuning:
    """Setting `interrupted` ends every search with its best so far."""

    def __init__(self, settings: Settings, defaults: Defaults | None = None) -> None:
        self.settings = settings
        self.objective = objective = objectives.find(settings.objective)
        self.terms = Terms(max_stack_growth=settings.max_stack_growth, mcpu=settings.mcpu)
        self.interrupted = threading.Event()
        self._defaults = defaults or Defaults(objective.default_refine, objective.default_top)
        self._refinements = settings.refinements(self._defaults.refine)
        named = settings.coreset and shipped.find(settings.coreset, settings.max_sequence_length)
        self._coreset = named or None

    def strategy(self, unit: Unit, form: str = ".o") -> Strategy:
        settings, objective, route = self.settings, self.objective, unit.route
        triple = unit.program.facts.triple
        usual = usual_coreset(objective, triple, route.toolchain.major)
        coreset = self._coreset or usual
        hot_spots = hot_spots_of(unit) if objective.is_timed else None
        top = self._defaults.top if self._defaults.thorough else objective.quick_top(triple)

        def permits(gene: str) -> bool:
            # IR cannot carry an option to the code generator.
            is_lost = form in arguments.IR_SUFFIXES and catalogue.genes()[gene].kind == "codegen"
            return not is_lost and unit.builder.mandate.permits(gene)

        strategy = prepare_strategy(
            objective,
            route.toolchain,
            settings.passes,
            triple,
            sequences=sequences_for(unit, coreset, settings, top),
            guide=guide_for(coreset, usual, is_whole_program=route.is_whole_program),
            standard=unit.standard,
            refinements=self._refinements,
            is_whole_program=route.is_whole_program,
            is_profiled=bool(hot_spots),
            permits=permits,
        )
        if strategy.is_whole_program and strategy.sizes_parts and not settings.refine:
            strategy = strategy.postponing(_BREEDING)
        return replace(
            strategy,
            seed=settings.seed,
            thorough=self._defaults.thorough,
            conditions=unit.conditions if strategy.sizes_parts else PLAIN,
            hot_spots=hot_spots if route.toolchain.runs_passes_in_process else None,
        )

    def driver(self, unit: Unit, testbed: Testbed | None = None) -> Driver:
        return Driver(unit, testbed, Limits(self.settings.trial_seconds), self.settings.slots)

    def search(
        self,
        unit: Unit,
        deadline: float,
        testbed: Testbed | None = None,
        *,
        form: str = ".o",
        started: float | None = None,
        incumbent: Recipe | None = None,
    ) -> Result:
        """Run the driver. A timed winner is not yet proven. The `incumbent` is tried first."""
        stop, started = Stop(deadline, (self.interrupted,)), started or time.monotonic()
        strategy = self.strategy(unit, form)
        if incumbent and {*incumbent.all_genes} <= {*strategy.allowed}:
            strategy = replace(strategy, incumbent=incumbent)
        result = self.driver(unit, testbed).run(strategy, stop, started)
        if result.obstacle and not self.objective.measures_object:  # even its baseline is a recipe
            raise InputError(f"{unit.name}: cannot be tuned: {result.obstacle}")
        result.warn_of_cause()
        return result

    def tune(
        self,
        engine: Engine,
        route: Route,
        name: str,
        scratch: Path,
        *,
        budget_s: float | None,
        form: str = ".o",
        terms: Terms | None = None,
        testbed_for: Callable[[Unit], Testbed] | None = None,
        profiled_for: Callable[[Unit], tuple[Unit, Testbed] | None] | None = None,
    ) -> Result:
        """From a step to its result, with the winner's speed if there is a workload.

        The result's unit is the profiled one only where that has given the winner.
        """
        started = time.monotonic()
        stop = Stop(float("inf") if budget_s is None else started + budget_s, (self.interrupted,))
        with engine.client():
            unit = Unit.load(engine, route, self.objective, name, scratch, terms or self.terms)
            _warn_about_optnone(unit.program)
            testbed = testbed_for(unit) if testbed_for else None
            clock = testbed.clock if testbed and self.objective.is_timed else None
            deadline = (clock.leaving_time_to_compare(stop) if clock else stop).deadline
            build_s = time.monotonic() - started
            if profiled_for and started + _PROFILING_BUILDS * build_s > deadline:
                log.warning("%s: tuning without a profile: --budget has no time for one", name)
                profiled_for = None
            if testbed and profiled_for and (profiled := profiled_for(unit)):
                both = ((unit, testbed), profiled)
                runners = (Runner(self.driver(u, t), self.strategy(u, form)) for u, t in both)
                result = search_the_better(*runners, stop=stop.until(deadline), build_s=build_s)
                result.warn_of_cause()
            else:
                result = self.search(unit, deadline, testbed, form=form, started=started)
        if not (testbed and result.winner):
            return result
        prototype = result.prototypes[result.winner.recipe]
        if not clock:
            return replace(result, speedup=prototype.speedup())
        proof = significance.judge(prototype, stop)
        proven = result.after(proof).with_rejection(proof.objection)
        shipped_unit = proven.unit if proven.winner else unit
        return replace(proven, unit=shipped_unit, seconds=time.monotonic() - started)


def _warn_about_optnone(program: Program) -> None:
    if 2 * program.facts.optnone_functions > program.facts.functions:
        log.warning(
            "%s: passes skip %d of its %d functions, which are marked optnone, as -O0 leaves them; "
            "make tunable IR with: clang -Oz -Xclang -disable-llvm-passes -S -emit-llvm",
            *(program.source.name, program.facts.optnone_functions, program.facts.functions),
        )
