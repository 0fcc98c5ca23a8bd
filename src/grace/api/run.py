"""What `tune`, `cc` and `project` share: from one unit to a winner and its record."""

import logging
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grace.api.records import Tuned
from grace.config import Settings
from grace.core import arguments, catalogue, pipeline
from grace.core.catalogue import Genes
from grace.core.queries import OBJECT_OBJECTIVES
from grace.core.recipe import Candidate
from grace.core.trial import Program, Stop
from grace.coreset import shipped
from grace.engine.engine import Engine
from grace.engine.process import Limits
from grace.toolchain.clang import form_of
from grace.toolchain.probe import usable_genes
from grace.toolchain.route import Route
from grace.tuning.checking import Checker, Commands
from grace.tuning.shipping import Shipper, Terms
from grace.tuning.tuner import Strategy, Tuner

# Restarting a worker that the deadline cut off, and starting the tools.
_SHIPPING_OVERHEAD_S = 0.12
_LINK_OPTION_SETS = 6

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
    checker: Checker | None = None

    def record(self, winner: Candidate | None, output: Path, *, written: bool) -> Tuned:
        checker, ledger = self.checker, self.tuner.ledger
        return msgspec.structs.replace(
            describe(self.shipper, winner, output, written=written),
            evaluations=ledger.evaluations,
            failures=ledger.failures,
            seconds=round(self.seconds, 3),
            speedup=checker.speedup(winner.recipe) if checker and winner else None,
            rejected=dict(checker.rejected) if checker else {},
        )


def describe(shipper: Shipper, winner: Candidate | None, output: Path, *, written: bool) -> Tuned:
    """A record of what ships, with nothing yet on the search that found it."""
    route, lowering = shipper.route, shipper.program.facts.needs_lowering
    recipe = shipper.resolved(winner.recipe if winner else None)
    has_frames = winner and shipper.objective in OBJECT_OBJECTIVES
    return Tuned(
        input=shipper.program.source.name,
        output=str(output) if written else None,
        objective=shipper.objective,
        llvm=route.toolchain.version,
        baseline=shipper.baseline,
        tuned=winner.cost if winner else shipper.baseline,
        fell_back=winner is None,
        pipeline=pipeline.pipeline_text(recipe.genes, route.toolchain.major, lowering)
        if recipe
        else None,
        replay=route.replay(recipe, lowering, route.unit.name_for(output), form_of(output)),
        evaluations=0,
        failures=0,
        seconds=0,
        stack_growth=shipper.stack_growth(recipe) if recipe and has_frames else {},
    )


class Run:
    def __init__(self, settings: Settings, defaults: Defaults) -> None:
        self.settings = settings
        self.terms = Terms(max_stack_growth=settings.max_stack_growth, mcpu=settings.mcpu)
        self.interrupted = threading.Event()
        self._defaults = defaults
        self._refinements = settings.refinements(defaults.refine)
        self._coreset = (
            shipped.find(settings.coreset, settings.max_sequence_length)
            if settings.coreset
            else None
        )

    def strategy(self, shipper: Shipper, form: str = ".o") -> Strategy:
        settings, purpose = self.settings, shipper.purpose
        toolchain, triple = shipper.route.toolchain, shipper.program.facts.triple
        name = shipped.default_name(settings.objective, triple, toolchain.major)
        entries = (self._coreset or shipped.find(name)).sequences
        allowed = usable_genes(toolchain, purpose, settings.passes)
        if form in arguments.IR_SUFFIXES:  # IR cannot carry an option to the code generator
            allowed = tuple(g for g in allowed if catalogue.genes()[g].kind != "codegen")
        head = [entry.genes for entry in entries[: settings.top or self._defaults.top]]
        if purpose == "link":
            head = _for_a_link(head, shipper.standard)
        elif purpose == "cycles":
            head.append(catalogue.O3)
        sequences = catalogue.restrict(head, allowed)
        limit_s = Limits(settings.trial_seconds).seconds_for(shipper.program.source.data)
        thorough = self._defaults.thorough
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
        terms: Terms | None = None,
    ) -> Search:
        start = time.monotonic()
        objective = self.settings.objective
        with engine.client():
            shipper = Shipper(
                engine, route, objective, name, scratch, baseline_object, terms or self.terms
            )
            warn_about_optnone(shipper.program)
            conditions = shipper.conditions
            checker = Checker(commands, shipper) if commands else None
            deadline = float("inf") if budget_s is None else start + budget_s
            tuner = Tuner(
                shipper,
                lambda stop: engine.evaluator(objective, stop, conditions),
                self.strategy(shipper, form),
                Stop(deadline, (self.interrupted,)),
                checker.accepts if checker else lambda recipe: True,
            )
            tuner.run(time.monotonic() - start + _SHIPPING_OVERHEAD_S)
        return Search(shipper, tuner, time.monotonic() - start, checker)


def _for_a_link(coreset: list[Genes], standard: Genes) -> list[Genes]:
    # These go first: they share all their passes, and leave inlining, and so the frames, as it is.
    sequences = [standard + pipeline.options_of(s, "codegen") for s in coreset[:_LINK_OPTION_SETS]]
    for genes in coreset:
        # No other pipeline makes full use of the whole program, but some code is best with none.
        has_pipeline = any(gene.startswith("default<") for gene in genes)
        sequences += [genes + catalogue.LTO] if has_pipeline else [genes, genes + catalogue.LTO]
    return sequences


def warn_about_optnone(program: Program) -> None:
    if 2 * program.facts.optnone_functions > program.facts.functions:
        log.warning(
            "%s: its functions are marked optnone, as -O0 leaves them, so passes skip them; make "
            "tunable IR with: clang -Oz -Xclang -disable-llvm-passes -S -emit-llvm",
            program.source.name,
        )
