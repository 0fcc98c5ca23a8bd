"""One program inside a worker: parsed once, then copied for each trial."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from grace import objectives
from grace.core import pipeline
from grace.core.outcome import FunctionCost, Measured
from grace.core.queries import (
    Audit,
    DrawGraph,
    DrawnGraph,
    Facts,
    Measure,
    Placement,
    Render,
    Rendered,
)
from grace.core.recipe import MASKING_ATTRIBUTES
from grace.ir.contract import Contract, is_fortified
from grace.ir.counting import instruction_count
from grace.ir.features import autophase
from grace.ir.inlining import Callees
from grace.ir.placement import placement_of
from grace.ir.text import Text
from grace.llvm.door import Library
from grace.llvm.machine import infer_data_layout, lighten, run_passes
from grace.llvm.module import Context, Module
from grace.objectives.objective import Meter
from grace.worker.stems import Stems

# A context keeps the constants of every copy that it has held, so it is replaced once the copies
# add up to this many bytes of input.
_BYTES_PER_CONTEXT = 32 << 20
Later = Callable[[], Measured]
# The worker's one meter for the objective of that name.
Meters = Callable[[str], Meter]


class Loaded:
    def __init__(
        self, llvm: Library, major: int, data: bytes, meters: Meters, contracts: dict[str, Contract]
    ) -> None:
        self._llvm = llvm
        self._major = major
        self.data = data
        self._meters = meters
        self._contracts = contracts
        self._root: Module | None = None
        self._keeps_debug = False
        self._copies = 0
        # The results of the last trial's stages. Trials come sorted, so no others are of use.
        self._path: list[tuple[tuple[tuple[str, ...], str], Module]] = []
        self.stems = Stems(llvm, lambda: self.root.bitcode())

    def close(self) -> None:
        self.stems.close()
        self._close_copies()

    def _close_copies(self) -> None:
        if self._root:
            self._root.context.close()
        self._root, self._path, self._copies = None, [], 0

    def _parse(self) -> Module:
        with contextlib.ExitStack() as on_failure:
            module = on_failure.enter_context(Context(self._llvm)).parse(self.data)
            module.verify()
            on_failure.pop_all()
        return module

    @contextlib.contextmanager
    def fresh(self) -> Iterator[Module]:
        """The module just as it was given, in a context of its own."""
        module = self._parse()
        with module.context:
            yield module

    @property
    def root(self) -> Module:
        if self._root is None:
            self._root = self._parse()
            lighten(self._root, keeps_debug=self._keeps_debug)
        return self._root

    @functools.cached_property
    def instructions(self) -> int:
        return instruction_count(self.root)

    def survey(self) -> Facts:
        module = self.root
        definitions = list(module.definitions())
        return Facts(
            triple=module.triple,
            instructions=instruction_count(module),
            functions=len(definitions),
            optnone_functions=sum(module.has_attribute(f, "optnone") for f in definitions),
            needs_lowering=any(module.has_attribute(f, "alwaysinline") for f in definitions)
            or any(module.name(f).startswith("llvm.coro.") for f in module.functions()),
        )

    def placement(self) -> Placement:
        return placement_of(self.root)

    def graph(self, query: DrawGraph) -> DrawnGraph:
        if query.application:
            return self.stems.graph(query.application)
        root, callees = self.root, Callees(self.root)
        closed = (root.name(f) for f in root.definitions() if not callees.is_open(f))
        return DrawnGraph(Text(root.text()).call_graph(), frozenset(closed))

    def measure(self, query: Measure) -> Measured | Later:
        keeps_debug = query.conditions.counts_debug
        if self._copies * len(self.data) > _BYTES_PER_CONTEXT or keeps_debug != self._keeps_debug:
            self._close_copies()
            self._keeps_debug = keeps_debug
        contract = self._contract(query.objective, query.will_be_linked)
        if query.application:
            with self.stems.applied(query.application) as module:
                return self._cost(module, contract, query)
        self._llvm.set_options(query.opt_options)
        if query.exact:
            with self.fresh() as module:
                self._run_as_opt_does(module, query)
                return self._cost(module, contract, query)
        if not query.tail_runs:
            return self._cost(self._after_stages(query), contract, query)
        self._copies += 1
        with self._after_stages(query).clone() as module:
            self._run_tails(module, query)
            return self._cost(module, contract, query)

    def render(self, query: Render) -> Rendered:
        trial = query.trial
        contract = self._contract(trial.objective)
        self._llvm.set_options(trial.opt_options)
        with Context(self._llvm) as context:
            module = context.parse(self.data, query.path)
            is_alike = self._reads_as_opt_does(module) and query.path.isascii()
            self._run_as_opt_does(module, trial)
            contract.enforce(module)
            count = instruction_count(module, with_debug=trial.conditions.counts_debug)
            if not is_alike:
                return Rendered(Measured(count), None)
            data = module.text().encode() if query.as_text else module.bitcode()
            return Rendered(Measured(count), data)

    def _run_as_opt_does(self, module: Module, query: Measure) -> None:
        infer_data_layout(module)
        run_passes(module, ",".join(query.stages) or pipeline.NOTHING)
        self._run_tails(module, query)

    def _reads_as_opt_does(self, module: Module) -> bool:
        """`opt` infers a data layout, and merges debug types by their identifiers, as it reads."""
        may_merge = not self.data.isascii() or b"identifier" in self.data
        has_layout = bool(self._llvm.GetDataLayoutStr(module.ref))
        return has_layout and not (may_merge and module.has_debug_information)

    def _run_tails(self, module: Module, query: Measure) -> None:
        for run in query.tail_runs:
            self._llvm.set_options(query.opt_options + run.options)
            run_passes(module, run.passes)

    def audit(self, query: Audit) -> Measured:
        contract = self._contract(query.objective)
        with Context(self._llvm) as context:
            module = context.parse(query.tuned)
            contract.enforce(module)
            return Measured(instruction_count(module, with_debug=query.counts_debug))

    def _after_stages(self, query: Measure) -> Module:
        wanted = [(query.opt_options, stage) for stage in query.stages]
        while [key for key, _ in self._path] != wanted[: len(self._path)]:
            self._path.pop()[1].close()
        module = self._path[-1][1] if self._path else self.root
        for key in wanted[len(self._path) :]:
            self._copies += 1
            with contextlib.ExitStack() as on_failure:
                module = on_failure.enter_context(module.clone())
                run_passes(module, key[1])
                on_failure.pop_all()
            self._path.append((key, module))
        return module

    def _contract(self, objective_name: str, will_be_linked: bool = False) -> Contract:
        objective = objectives.find(objective_name)
        links = objective.measures_object or will_be_linked
        if (name := f"{objective.name} {links}") not in self._contracts:
            with contextlib.ExitStack() as stack:
                reference = None
                if links or is_fortified(self.root):
                    self._llvm.set_options(())
                    reference = stack.enter_context(self.root.clone())
                    run_passes(reference, pipeline.passes_text(objective.standard, self._major))
                self._contracts[name] = Contract.of(self.root, reference, links=links)
        return self._contracts[name]

    def _cost(self, module: Module, contract: Contract, query: Measure) -> Measured | Later:
        contract.enforce(module)
        reading = self._meters(query.objective).read(module, query, self)
        features = autophase(module) if query.conditions.features else ()
        if callable(reading):
            return lambda: Measured(reading().total, features=features)
        if not query.per_function:
            return Measured(reading.total, features=features)
        functions = {
            module.name(f): FunctionCost(
                reading.functions.get(module.name(f), 0),
                tuple(a for a in MASKING_ATTRIBUTES if module.has_attribute(f, a)),
            )
            for f in module.definitions()
        }
        return Measured(reading.total, functions, features)
