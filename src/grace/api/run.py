"""What `tune`, `cc` and `project` share: from one unit to a winner and its record."""

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from grace.api.records import Tuned
from grace.config import Settings
from grace.core import arguments, catalogue, pipeline
from grace.core.recipe import Candidate
from grace.core.trial import Program, Stop
from grace.coreset import shipped
from grace.engine.engine import Engine
from grace.toolchain.clang import form_of
from grace.toolchain.route import Route
from grace.tuning.checking import Checker, Commands
from grace.tuning.shipping import Shipper
from grace.tuning.tuner import Strategy, Tuner

# Restarting a worker that the deadline cut off, and starting the tools.
_SHIPPING_OVERHEAD_S = 0.12

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Defaults:
    """What a command does where the user does not say."""

    refine: str
    top: int | None = None
    thorough: bool = True


@dataclass(frozen=True)
class Search:
    shipper: Shipper
    tuner: Tuner
    seconds: float

    def record(self, winner: Candidate | None, output: Path, *, written: bool) -> Tuned:
        shipper, route = self.shipper, self.shipper.route
        recipe = shipper.resolved(winner.recipe if winner else None)
        lowering = shipper.program.facts.needs_lowering
        text = (
            pipeline.pipeline_text(recipe.genes, route.toolchain.major, lowering)
            if recipe
            else None
        )
        path = str(output.absolute() if route.unit.directory else output)
        return Tuned(
            input=shipper.program.source.name,
            output=str(output) if written else None,
            objective=shipper.objective,
            llvm=route.toolchain.version,
            baseline=shipper.baseline,
            tuned=winner.cost if winner else shipper.baseline,
            fell_back=winner is None,
            pipeline=text,
            replay=route.replay(recipe, lowering, path, form_of(output)),
            evaluations=self.tuner.ledger.evaluations,
            failures=self.tuner.ledger.failures,
            seconds=round(self.seconds, 3),
        )


class Run:
    def __init__(self, settings: Settings, defaults: Defaults) -> None:
        self.settings = settings
        self.interrupted = threading.Event()
        self._defaults = defaults
        self._refinements = settings.refinements(defaults.refine)
        self._coreset = shipped.find(settings.coreset) if settings.coreset else None

    def _strategy(self, major: int, program: Program, form: str) -> Strategy:
        settings = self.settings
        name = shipped.default_name(settings.objective, program.facts.triple)
        entries = (self._coreset or shipped.find(name)).sequences
        allowed = catalogue.usable(major, settings.passes, options=settings.objective == "size")
        if form in arguments.IR_SUFFIXES:  # IR cannot carry an option to the code generator
            allowed = tuple(g for g in allowed if catalogue.genes()[g].kind != "codegen")
        head = entries[: settings.top or self._defaults.top]
        sequences = catalogue.restrict((entry.genes for entry in head), allowed)
        limit_s, thorough = settings.trial_seconds, self._defaults.thorough
        return Strategy(sequences, allowed, self._refinements, settings.seed, limit_s, thorough)

    def search(
        self,
        engine: Engine,
        route: Route,
        name: str,
        scratch: Path,
        *,
        budget_s: float | None,
        form: str = ".o",
        baseline_object: bytes | None = None,
        commands: Commands | None = None,
    ) -> Search:
        start = time.monotonic()
        objective = self.settings.objective
        with engine.client():
            shipper = Shipper(engine, route, objective, name, scratch, baseline_object)
            facts = shipper.program.facts
            if 2 * facts.optnone_functions > facts.functions:
                log.warning(
                    "%s: its functions are marked optnone, as -O0 leaves them, so passes skip "
                    "them; make tunable IR with: "
                    "clang -Oz -Xclang -disable-llvm-passes -S -emit-llvm",
                    name,
                )
            deadline = float("inf") if budget_s is None else start + budget_s
            tuner = Tuner(
                shipper,
                lambda stop: engine.evaluator(objective, stop),
                self._strategy(engine.toolchain.major, shipper.program, form),
                Stop(deadline, (self.interrupted,)),
                Checker(commands, shipper).accepts if commands else lambda recipe: True,
            )
            tuner.run(time.monotonic() - start + _SHIPPING_OVERHEAD_S)
        return Search(shipper, tuner, time.monotonic() - start)
