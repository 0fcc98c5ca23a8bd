"""A unit: one step's module, loaded for an objective, and what its recipes cost as shipped."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from grace.building.builder import Builder, Executor, read_module
from grace.building.reference import Reference, is_reproduced
from grace.core import reasons, stack
from grace.core.calls import Node
from grace.core.catalogue import Genes
from grace.core.errors import CommandFailed, InputError
from grace.core.linkage import Evidence
from grace.core.mandate import Mandate
from grace.core.outcome import Failure, Invalid, Measured, Outcome
from grace.core.outline import Bounds, Breach, Names, Outline
from grace.core.queries import Audit, Conditions, FindPlacement, Placement, Rendered
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.stack import StackLimit, Usage
from grace.core.trial import NEVER, Program, Stop, Trial
from grace.engine.engine import Engine
from grace.evaluators.workers import WorkerEvaluator
from grace.objectives.objective import Objective, Shipment
from grace.routes.intent import Intent
from grace.routes.route import Route
from grace.toolchain.elf import is_elf

T = TypeVar("T")


@dataclass(frozen=True)
class Terms:
    """What counts besides the objective.

    With `needed`, only the sections that those symbols reach. `plain` is the compiler's own output,
    with its `stack` and its `evidence`, where they are at hand or the route no longer leads
    to them, as for a link to which the passes of its compiles are deferred.

    If its output `is_for_use`, and not only for counting, it must be the compiler's own program.
    The link is known to have the `supplied` symbols. `ir_form` is the suffix of an output in IR.
    """

    needed: frozenset[str] | None = None
    max_stack_growth: int | None = None
    plain: bytes | None = field(default=None, repr=False)
    stack: Usage | None = field(default=None, repr=False)
    mcpu: str | None = None
    counts_debug: bool = False
    is_deferred: bool = False
    evidence: Evidence | None = field(default=None, repr=False)
    is_for_use: bool = True
    is_excluded: bool = False
    supplied: frozenset[str] = frozenset()
    ir_form: str | None = None


@dataclass(frozen=True, eq=False)
class Unit:
    """A recipe of None stands for the baseline. One that cannot be built raises CommandFailed.

    Unless it `trusts_records`, every answer comes from the files that would ship.
    """

    engine: Engine
    route: Route
    objective: Objective
    program: Program
    builder: Builder
    terms: Terms
    intent: Intent
    reference: Reference | None
    trusts_records: bool = True
    # The count of each file that a worker has written for the builder.
    _rendered: dict[Recipe, Measured] = field(default_factory=dict)
    _answers: dict[str, object] = field(default_factory=dict, init=False)

    @classmethod
    def load(
        cls,
        engine: Engine,
        route: Route,
        objective: Objective,
        name: str,
        folder: Path,
        terms: Terms,
    ) -> "Unit":
        """Run the route's front end in `folder`. Messages call the unit `name`."""
        with contextlib.suppress(OSError):  # reading its module says why
            if (steady := route.at_a_fixed_time()) is not route:
                route, terms = steady, replace(terms, plain=None)
        source, module = read_module(route, name, folder)
        [program] = engine.load([source])
        if isinstance(program, InputError):
            raise program
        facts = program.facts
        route = route.targeting(facts.triple)
        builder = Builder(route, folder, module, facts.needs_lowering, reports_frames=True)
        if terms.plain is not None:
            builder.adopt(terms.plain)
        if terms.evidence:
            builder.adopt_evidence(terms.evidence)
        terms = replace(terms, mcpu=objective.processor(facts.triple, terms.mcpu))
        intent = route.intent(Executor(route)) if terms.is_for_use else Intent()
        intent = Intent(reasons.EXCLUDED) if terms.is_excluded else intent
        unit = cls(engine, route, objective, program, builder, terms, intent, None)
        return unit._with_reference() if terms.is_for_use and not intent.obstacle else unit

    def _with_reference(self) -> "Unit":
        """Draw up the bounds, and pin each function that the compiler keeps in a named section."""
        builder, source = self.builder, self.program.source
        [placement] = self.engine.ask([(source, FindPlacement())])
        if not isinstance(placement, Placement):
            raise self.engine.refusal(source, placement)
        if placement.functions and not is_elf(builder.evidence(None).code):
            return replace(self, intent=Intent(reasons.SECTIONS_UNCHECKED))
        reference = Reference.of(builder, self.intent, placement.sections, self.terms.supplied)
        own = reference.bounds.baseline
        own = own.unnumbered() if reference.bounds.is_split else own
        kept = (name for names in own.code.values() for name in names)
        pinned = sorted(name for name in kept if placement.functions.get(name) and ":" not in name)
        builder.mandate = Mandate(self.intent.mandate.options, tuple(pinned))
        return replace(self, reference=reference)

    @functools.cached_property
    def obstacle(self) -> Reason | None:
        """Why no recipe may ship. Finding that there is no reason takes most of a compile."""
        if not self.reference:
            return self.intent.obstacle
        is_proven = self._recorded("proof", None, bool, lambda: is_reproduced(self.builder))
        return None if is_proven else self.route.when_unproven

    @property
    def name(self) -> str:
        return self.program.source.name

    def afresh(self) -> "Unit":
        # The baseline's stack may take a compile, and is no part of what is written.
        usage = self.stack_usage(None) if self.stack_limit else self.terms.stack
        return replace(self, terms=replace(self.terms, stack=usage), trusts_records=False)

    @property
    def standard(self) -> Genes:
        """The sequence that comes closest to the baseline."""
        if not self.route.is_whole_program:
            return self.objective.standard
        deferred = self.objective.standard if self.terms.is_deferred else ()
        return deferred + self.objective.link_standard

    @functools.cached_property
    def stack_limit(self) -> StackLimit | None:
        growth = stack.limit(self.terms.max_stack_growth, self.program.facts.triple)
        if growth is None or not self.objective.measures_object:
            return None
        baseline = self.stack_usage(None)
        return StackLimit(growth, dict(baseline.frames), baseline.entries)

    @functools.cached_property
    def conditions(self) -> Conditions:
        """The terms, as the workers are to apply them."""
        needed = self.terms.needed
        return Conditions(
            linked=needed is not None or self.route.is_whole_program,
            needed=None if needed is None else tuple(sorted(needed)),
            stack=self.stack_limit,
            cpu=self.terms.mcpu,
            counts_debug=self.terms.counts_debug,
            bounds=self._searched_bounds(),
        )

    def _searched_bounds(self) -> Bounds | None:
        if not self.reference:
            return None
        bounds = self.reference.bounds
        # A worker drops what the link would, and the references in it.
        keeps_imports = bounds.keeps_imports and self.terms.needed is None
        return msgspec.structs.replace(bounds, keeps_imports=keeps_imports)

    def evaluator(self, stop: Stop = NEVER) -> WorkerEvaluator:
        name, mandate = self.objective.name, self.builder.mandate
        return WorkerEvaluator(self.engine, name, stop, self.conditions, mandate=mandate)

    def resolved(self, recipe: Recipe | None) -> Recipe | None:
        """An objective on IR has a recipe as its baseline; the others the compiler's own work."""
        if recipe or self.objective.measures_object:
            return recipe
        return Recipe(self.objective.standard)

    def _recorded(self, what: str, recipe: Recipe | None, shape: Any, find: Callable[[], T]) -> T:
        """What `find` says about a recipe, from the result cache if that can be trusted."""
        question = ascii((what, recipe))
        if question in self._answers:
            return cast(T, self._answers[question])
        # The module does not show a link's other inputs, nor where a given baseline came from.
        is_given = recipe is None and self.terms.plain is not None and what == "cost"
        is_stored = self.trusts_records and not self.route.is_whole_program and not is_given
        key, source = (self._context, question), self.program.source
        value: T | None = self.engine.recall(source, key, shape) if is_stored else None
        if value is None:
            value = find()
            if is_stored:
                self.engine.remember(source, key, value)
        self._answers[question] = value
        return value

    @functools.cached_property
    def _context(self) -> str:
        """The module does not say which clang, or which of its flags, will generate the code.

        Nor does it hold the files that its assembly includes, but the baseline's code does.
        """
        step, terms = self.route.step, self.terms
        needed = None if terms.needed is None else sorted(terms.needed)
        counted = (self.objective.name, terms.mcpu, terms.counts_debug, needed)
        baseline = self.reference and self.reference.bounds.digest
        asked = (step.compiler, step.flags, self.intent.digest, self.builder.mandate)
        return ascii((*asked, baseline, *counted))

    def audit(self, recipe: Recipe, stop: Stop = NEVER) -> Measured | Invalid:
        """Hold the tuned module to its contract, and count its instructions."""

        def ask() -> Measured | Invalid:
            answer: object
            if recipe in self._rendered:
                answer = self._rendered[recipe]
            elif self.objective.counts_instructions and self.trusts_records and not recipe.tails:
                answer = self._run_in_a_worker(recipe, stop)
            else:
                tuned = self.builder.file(recipe, self.terms.ir_form or ".bc", stop).read_bytes()
                query = Audit(self.objective.name, tuned, self.terms.counts_debug)
                [answer] = self.engine.ask([(self.program.source, query)], stop)
            if isinstance(answer, Measured | Invalid):
                return answer
            raise CommandFailed(cast(Failure, answer).reason)

        return self._recorded("audit", recipe, Measured | Invalid, ask)

    def _run_in_a_worker(self, recipe: Recipe, stop: Stop) -> Outcome:
        """A worker gives what `opt` gives, and sooner. It keeps IR that is only for counting."""
        trial, form = Trial(self.program, recipe=recipe, exact=True), self.terms.ir_form
        is_kept = not self.terms.is_for_use and self.route.toolchain.runs_passes_in_process
        if not (form and is_kept) or recipe.needs_library:
            return self.evaluator(stop).measure([trial])[0]
        answer = self.evaluator(stop).render(trial, self.builder.module, form)
        if not isinstance(answer, Rendered):
            return answer
        if answer.data:
            self.builder.adopt(answer.data, recipe, form)
            self._rendered[recipe] = answer.measured
        return answer.measured

    def cost(self, recipe: Recipe | None, stop: Stop = NEVER) -> int:
        """The cost of what `write` would write."""
        recipe = self.resolved(recipe)

        def count_instructions() -> int:
            assert recipe
            if isinstance(answer := self.audit(recipe, stop), Measured):
                return answer.cost
            raise CommandFailed(answer.reason)

        shipment = Shipment(
            toolchain=self.route.toolchain,
            triple=self.program.facts.triple,
            cpu=self.terms.mcpu,
            needed=self.terms.needed,
            stop=stop,
            file=lambda form: self.builder.file(recipe, form, stop),
            count_instructions=count_instructions,
        )
        cost = self._recorded("cost", recipe, int, lambda: self.objective.shipped_cost(shipment))
        return cost - self.builder.name_surplus(recipe)

    def _outline(self, recipe: Recipe, named: Names, stop: Stop = NEVER) -> Outline:
        find = functools.partial(self.builder.outline, recipe, named, stop)
        return self._recorded("outline", recipe, Outline, find)

    def outline_breaches(self, recipe: Recipe, stop: Stop) -> Iterator[Breach]:
        if self.reference:
            bounds = self.reference.bounds
            yield from bounds.breaches(self._outline(recipe, bounds.named, stop))

    @property
    def may_be_profiled(self) -> bool:
        """A link's module holds whatever counts its compiles have read."""
        return bool(self.intent.profile) or self.route.is_whole_program

    def borrowed_symbols(self, recipe: Recipe) -> Names:
        """Those that it needs, and the baseline does not."""
        if not self.reference or self.route.is_whole_program:
            return ()
        bounds = self.reference.bounds
        imports = self._outline(recipe, bounds.named).imports
        return tuple(
            sorted((imports.keys() - bounds.baseline.imports.keys()) & self.terms.supplied)
        )

    def frames(self, recipe: Recipe | None) -> dict[str, int]:
        if recipe is None and self.terms.stack:
            return dict(self.terms.stack.frames)
        return self._recorded("frames", recipe, dict[str, int], lambda: self.builder.frames(recipe))

    def stack_usage(self, recipe: Recipe | None) -> Usage:
        if recipe is None and self.terms.stack:
            return self.terms.stack
        find = functools.partial(self.builder.call_graph, recipe)
        return Usage(self._recorded("calls", recipe, dict[str, Node], find), self.frames(recipe))

    def stack_growth(self, recipe: Recipe) -> dict[str, int]:
        return stack.growth(self.frames(None), self.frames(recipe))

    def write(self, recipe: Recipe | None, output: Path, form: str = ".o") -> None:
        self.builder.write(self.resolved(recipe), output, form)
