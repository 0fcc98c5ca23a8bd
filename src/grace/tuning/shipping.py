"""Builds one input's baseline and candidates with stock tools, and measures them as shipped."""

import functools
import time
from dataclasses import replace
from pathlib import Path

from grace.core import arguments
from grace.core.catalogue import OZ
from grace.core.commands import CommandFailed, run_tool
from grace.core.errors import InputError
from grace.core.files import write_atomically
from grace.core.outcome import Failure, Measured
from grace.core.queries import Audit, Objective
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import NEVER, Stop, Trial
from grace.engine.engine import Engine
from grace.toolchain.objects import object_size
from grace.toolchain.route import Route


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
    ) -> None:
        self.route = route
        self._engine = engine
        self.objective = objective
        self._scratch = scratch
        self._built: dict[str, Path] = {}
        self._costs: dict[str, int] = {}
        [program] = engine.load([route.read_ir(name)])
        if isinstance(program, InputError):
            raise program
        self.program = program
        if route.unit.is_ir and program.facts.triple:
            flags = (f"--target={program.facts.triple}", *route.unit.flags)
            self.route = replace(route, unit=replace(route.unit, flags=flags))
        if baseline_object is None:
            self.baseline = self.cost(None)
        else:
            self.baseline = object_size(baseline_object, route.toolchain.tool("llvm-size"))

    @functools.cached_property
    def _ir(self) -> str:
        """A file that holds the module as it was measured."""
        unit, data = self.route.unit, self.program.source.data
        # Text IR with no source_filename takes its path as one, so the real file is the better.
        if unit.is_ir and unit.path.read_bytes() == data:
            return unit.argument
        path = self._scratch / "input.bc"
        path.write_bytes(data)
        return str(path)

    @property
    def estimates_are_biased(self) -> bool:
        """Sizes from the search miss what clang's flags add, by about the same for each."""
        return self.objective == "size"

    def resolved(self, recipe: Recipe | None) -> Recipe | None:
        """Under `instcount` the baseline is a recipe too; under `size` it is clang's own work."""
        return recipe or (Recipe(OZ) if self.objective == "instcount" else None)

    def cost(self, recipe: Recipe | None, stop: Stop = NEVER) -> int:
        """The cost of what `write` would write."""
        recipe = self.resolved(recipe)
        if self.objective == "instcount" and recipe and not recipe.tails:
            trial = Trial(self.program, recipe.genes, exact=True)
            return _cost_of(self._engine.evaluator("instcount", stop).measure([trial])[0])
        # The module does not say which clang, or which of its flags, will generate the code.
        question = ascii((self.objective, self.route.compiler, self.route.unit.flags, recipe))
        cost = self._engine.recall(self.program.source, question)
        if cost is None:
            cost = self._built_cost(recipe, stop)
            self._engine.remember(self.program.source, question, cost)
        return cost

    def rebuilt(self, winner: Candidate | None) -> Candidate | None:
        """The winner at the cost of its files, whatever the cache said, if it still wins."""
        cost = self._built_cost(winner.recipe, NEVER) if winner else self.baseline
        return Candidate(winner.recipe, cost) if winner and cost < self.baseline else None

    def _built_cost(self, recipe: Recipe | None, stop: Stop) -> int:
        if self.objective == "size":
            data = self.file(recipe, ".o", stop).read_bytes()
            return object_size(data, self.route.toolchain.tool("llvm-size"))
        return self._costs[self.file(recipe, ".bc", stop).name]

    def file(self, recipe: Recipe | None, form: str, stop: Stop = NEVER) -> Path:
        """Build `recipe` in the scratch folder, once."""
        recipe = self.resolved(recipe)
        key = f"{recipe}{form}"
        if key not in self._built:
            path = self._scratch / f"candidate{len(self._built)}{form}"
            if recipe and form in arguments.IR_SUFFIXES:
                self._optimise(recipe, path, stop)
            else:
                self._run(self._compile(recipe, str(path), form, stop), stop)
            self._built[key] = path
        return self._built[key]

    def _optimise(self, recipe: Recipe, path: Path, stop: Stop) -> None:
        lowering = self.program.facts.needs_lowering
        for command in self.route.optimise(recipe, lowering, self._ir, str(path), str(path)):
            self._run(command, stop)
        audit = Audit(self.objective, path.read_bytes())
        [answer] = self._engine.ask([(self.program.source, audit)], stop)
        self._costs[path.name] = _cost_of(answer)

    def _compile(self, recipe: Recipe | None, output: str, form: str, stop: Stop) -> list[str]:
        if recipe:
            return self.route.generate(recipe, str(self.file(recipe, ".bc", stop)), output, form)
        unit = self.route.unit
        if unit.is_ir:
            unit = replace(unit, source=self._ir).with_flags("-Wno-override-module")
        return unit.plain(self.route.clang, output, form)

    def _run(self, command: list[str], stop: Stop) -> None:
        left = stop.deadline - time.monotonic()
        run_tool(command, self.route.unit.directory, None if left == float("inf") else max(left, 0))

    def write(self, winner: Candidate | None, output: Path, form: str) -> None:
        recipe = self.resolved(winner.recipe if winner else None)
        if form == ".o" and self.route.unit.writes_side_files:
            output.parent.mkdir(parents=True, exist_ok=True)
            path = str(output.absolute() if self.route.unit.directory else output)
            if recipe:
                self.route.generate_in_place(recipe, str(self.file(recipe, ".bc")), path)
            else:
                self._run(self._compile(None, path, form, NEVER), NEVER)
            return
        data = self.file(recipe, form).read_bytes()
        if form == ".ll" and data.startswith(b"; ModuleID = '" + bytes(self._scratch)):
            data = data.partition(b"\n")[2]  # a comment that would differ on every run
        write_atomically(output, data)


def _cost_of(answer: object) -> int:
    if isinstance(answer, Measured):
        return answer.cost
    assert isinstance(answer, Failure)
    raise CommandFailed(answer.reason)
