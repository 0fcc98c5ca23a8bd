"""Builds one input's baseline and candidates with stock tools, and measures them as shipped."""

import functools
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from grace.core import arguments, catalogue, stack
from grace.core.catalogue import Genes, Purpose
from grace.core.commands import CommandFailed, tool_output
from grace.core.errors import InputError
from grace.core.files import write_atomically
from grace.core.outcome import Failure, Measured
from grace.core.queries import OBJECT_OBJECTIVES, Audit, Conditions, Objective, StackLimit
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import NEVER, Stop, Trial
from grace.engine.engine import Engine
from grace.toolchain import mca
from grace.toolchain.linking import LinkRoute
from grace.toolchain.objects import object_size
from grace.toolchain.route import Route

T = TypeVar("T")


@dataclass(frozen=True)
class Terms:
    """What counts besides the objective.

    With `needed`, only the sections that those symbols reach. `frames` are the baseline's, where
    the route no longer leads to it, as for a link whose compiles' passes are deferred to it.
    """

    needed: frozenset[str] | None = None
    max_stack_growth: int | None = None
    frames: dict[str, int] | None = None
    mcpu: str | None = None
    counts_debug: bool = False
    is_deferred: bool = False


class Shipper:
    """A recipe of None stands for the baseline. One that cannot ship raises CommandFailed."""

    def __init__(
        self,
        engine: Engine,
        route: Route,
        objective: Objective,
        name: str,
        scratch: Path,
        baseline_object: bytes | None = None,
        terms: Terms = Terms(),
    ) -> None:
        self.route = route
        self._engine = engine
        self.objective = objective
        self.purpose: Purpose = "link" if isinstance(route, LinkRoute) else objective
        self._scratch = scratch
        self._terms = terms
        self._built: dict[str, Path] = {}
        self._costs: dict[str, int] = {}
        self._probes: list[Recipe] = []
        self._frames: dict[str, dict[str, int]] = {}
        [program] = engine.load([route.read_ir(name)])
        if isinstance(program, InputError):
            raise program
        self.program = program
        triple = program.facts.triple
        if route.unit.is_ir and triple:
            flags = (f"--target={triple}", *route.unit.flags)
            self.route = replace(route, unit=replace(route.unit, flags=flags))
        self._cpu = mca.processor(triple, terms.mcpu) if objective == "cycles" else None
        has_frames = objective in OBJECT_OBJECTIVES
        self._growth = stack.limit(terms.max_stack_growth, triple) if has_frames else None
        if objective == "runtime":
            self.baseline = 0  # only the user's workload can say
        elif baseline_object is None:
            self.baseline = self.cost(None)
        else:
            self.baseline = self._size(baseline_object)

    @functools.cached_property
    def _ir(self) -> str:
        """A file that holds the module as it was measured."""
        unit, data = self.route.unit, self.program.source.data
        # Text IR with no source_filename takes its path as one, so the real file is the better.
        if unit.is_ir and unit.path.read_bytes() == data:
            return unit.argument
        path = self._scratch / "input.bc"
        write_atomically(path, data)
        return str(path)

    @functools.cached_property
    def conditions(self) -> Conditions:
        """The terms, as the search is to apply them."""
        needed = self._terms.needed
        limited = self._growth is not None and self.objective == "size"
        return Conditions(
            linked=needed is not None or self.purpose == "link",
            needed=None if needed is None else tuple(sorted(needed)),
            stack=StackLimit(self._growth or 0, self.frames(None)) if limited else None,
            cpu=self._cpu,
            counts_debug=self._terms.counts_debug,
        )

    @property
    def standard(self) -> Genes:
        """The sequence that comes closest to the baseline."""
        return (catalogue.OZ if self._terms.is_deferred else ()) + catalogue.STANDARD[self.purpose]

    @property
    def estimates_are_biased(self) -> bool:
        """The search misses what clang's flags or further iterations add, about equally for all."""
        return self.objective != "instcount"

    def resolved(self, recipe: Recipe | None) -> Recipe | None:
        """The paper's objectives have a recipe as their baseline; the others clang's own work."""
        if recipe or self.objective in OBJECT_OBJECTIVES:
            return recipe
        return Recipe(catalogue.STANDARD[self.objective])

    def cost(self, recipe: Recipe | None, stop: Stop = NEVER) -> int:
        """The cost of what `write` would write."""
        recipe = self.resolved(recipe)
        if self.objective == "instcount" and recipe and not recipe.tails:
            trial = Trial(self.program, recipe.genes, exact=True)
            return _cost_of(
                self._engine.evaluator("instcount", stop, self.conditions).measure([trial])[0]
            )
        return self._stored("cost", recipe, int, lambda: self._built_cost(recipe, stop))

    def _stored(self, what: str, recipe: Recipe | None, shape: type[T], find: Callable[[], T]) -> T:
        if self.purpose == "link":  # its other inputs may have changed
            return find()
        # The module does not say which clang, or which of its flags, will generate the code.
        route, needed = self.route, sorted(self._terms.needed or ())
        context = (self.objective, route.compiler, route.unit.flags, self._cpu, needed)
        question = ascii((what, context, self._terms.needed is None, recipe))
        value = self._engine.recall(self.program.source, question, shape)
        if value is None:
            value = find()
            self._engine.remember(self.program.source, question, value)
        return value

    def frames(self, recipe: Recipe | None) -> dict[str, int]:
        """Each function's stack frame in bytes."""
        if recipe is None and self._terms.frames is not None:
            return self._terms.frames

        def find() -> dict[str, int]:
            if recipe:
                self.file(recipe, ".o")
                return self._frames[str(recipe)]
            # Remarks make the front end track locations, so this object is not the one to ship.
            command = self._compile(None, str(self._scratch / "frames.o"), ".o", NEVER)
            return stack.frames_in(self._run(self.route.reporting_frames(command), NEVER))

        if str(recipe) not in self._frames:
            self._frames[str(recipe)] = self._stored("frames", recipe, dict[str, int], find)
        return self._frames[str(recipe)]

    def stack_growth(self, recipe: Recipe) -> dict[str, int]:
        return stack.growth(self.frames(None), self.frames(recipe))

    def check_stack(self, recipe: Recipe) -> None:
        if (
            self._growth is not None
            and max(self.stack_growth(recipe).values(), default=0) > self._growth
        ):
            raise CommandFailed("exceeds --max-stack-growth")

    def rebuilt(self, winner: Candidate | None) -> Candidate | None:
        """The winner at the cost of its files, whatever the cache said, if it still wins."""
        return self.candidate(winner.recipe) if winner else None

    def candidate(self, recipe: Recipe) -> Candidate | None:
        """Build `recipe`, and return it with its cost if it beats the baseline."""
        cost = self._built_cost(recipe, NEVER)
        self.check_stack(recipe)
        return Candidate(recipe, cost) if cost < self.baseline else None

    def _built_cost(self, recipe: Recipe | None, stop: Stop) -> int:
        if self.objective == "size":
            return self._size(self.file(recipe, ".o", stop).read_bytes())
        bitcode = self.file(recipe, ".bc", stop)
        if self._cpu:
            triple = self.program.facts.triple
            return mca.final_count(self.route.toolchain, bitcode, triple, self._cpu, _left(stop))
        return self._costs[bitcode.name]

    def _size(self, data: bytes) -> int:
        if self._terms.needed is None:
            return object_size(data, self.route.toolchain.tool("llvm-size"))
        from grace.toolchain.image import Sections  # its import would slow every compile

        return Sections(data).surviving_bytes(self._terms.needed)

    def file(self, recipe: Recipe | None, form: str, stop: Stop = NEVER) -> Path:
        """Build `recipe` in the scratch folder, once. Threads may build different recipes."""
        recipe = self.resolved(recipe)
        # Names of one length, since the length of a program's path can shift its timing.
        name = hashlib.sha256(ascii(recipe).encode()).hexdigest()[:16] + form
        if name not in self._built:
            path = self._scratch / name
            if recipe and form in arguments.IR_SUFFIXES:
                self._optimise(recipe, path, stop)
            elif recipe and form == ".o":
                command = self.route.reporting_frames(self._compile(recipe, str(path), form, stop))
                self._frames[str(recipe)] = stack.frames_in(self._run(command, stop))
            else:
                self._run(self._compile(recipe, str(path), form, stop), stop)
            self._built[name] = path
        return self._built[name]

    def probe(self, recipe: Recipe) -> Path:
        """Build an object that is only timed and never ships, and so is not audited."""
        self._probes.append(recipe)
        return self.file(recipe, ".o")

    def _optimise(self, recipe: Recipe, path: Path, stop: Stop) -> None:
        lowering = self.program.facts.needs_lowering
        for command in self.route.optimise(recipe, lowering, self._ir, str(path), str(path)):
            self._run(command, stop)
        if recipe in self._probes:
            return
        audit = Audit(self.objective, path.read_bytes())
        [answer] = self._engine.ask([(self.program.source, audit)], stop)
        self._costs[path.name] = _cost_of(answer)

    def _compile(self, recipe: Recipe | None, output: str, form: str, stop: Stop) -> list[str]:
        route = self.route
        if recipe:
            return route.generate(recipe, str(self.file(recipe, ".bc", stop)), output, form)
        if route.unit.is_ir:
            unit = replace(route.unit, source=self._ir).with_flags("-Wno-override-module")
            route = replace(route, unit=unit)
        return route.plain(output, form)

    def _run(self, command: list[str], stop: Stop) -> str:
        """Returns all that it prints: clang's remarks go to one stream, and lld's to the other."""
        return "".join(tool_output(command, self.route.unit.directory, _left(stop)))

    def write(self, winner: Candidate | None, output: Path, form: str) -> None:
        recipe = self.resolved(winner.recipe if winner else None)
        if form == ".o" and self.route.writes_side_files:
            output.parent.mkdir(parents=True, exist_ok=True)
            path = self.route.unit.name_for(output)
            if recipe:
                self.route.generate_in_place(recipe, str(self.file(recipe, ".bc")), path)
            else:
                self._run(self._compile(None, path, form, NEVER), NEVER)
            return
        data = self.file(recipe, form).read_bytes()
        if form == ".ll" and data.startswith(b"; ModuleID = '" + bytes(self._scratch)):
            data = data.partition(b"\n")[2]  # a comment that would differ on every run
        write_atomically(output, data)


def _left(stop: Stop) -> float | None:
    return None if stop.deadline == float("inf") else max(stop.deadline - time.monotonic(), 0)


def _cost_of(answer: object) -> int:
    if isinstance(answer, Measured):
        return answer.cost
    assert isinstance(answer, Failure)
    raise CommandFailed(answer.reason)
