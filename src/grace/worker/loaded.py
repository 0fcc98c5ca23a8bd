"""One program inside a worker: parsed once, then copied for each trial."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from grace.core.catalogue import STANDARD
from grace.core.outcome import FunctionCost, Measured
from grace.core.queries import (
    OBJECT_OBJECTIVES,
    Audit,
    Conditions,
    Facts,
    Measure,
    Objective,
    conditions_of,
)
from grace.core.recipe import MASKING_ATTRIBUTES
from grace.features import autophase
from grace.llvm.door import Library
from grace.llvm.machine import infer_data_layout, lighten, run_passes
from grace.llvm.module import Context, Module
from grace.objectives.contract import Contract, is_fortified
from grace.objectives.cycles import CycleMeter
from grace.objectives.instcount import function_counts, instruction_count
from grace.objectives.runtime import TimeMeter
from grace.objectives.size import SizeMeter
from grace.toolchain.model import Toolchain

# A context keeps the constants of every copy that it has held, so it is replaced once the copies
# add up to this many bytes of input.
_BYTES_PER_CONTEXT = 32 << 20
Later = Callable[[], Measured]


class Meters(NamedTuple):
    size: SizeMeter
    cycles: CycleMeter
    time: TimeMeter

    @classmethod
    def of(cls, toolchain: Toolchain) -> "Meters":
        size, mca = (str(toolchain.find(tool) or tool) for tool in ("llvm-size", "llvm-mca"))
        return cls(SizeMeter(size), CycleMeter(mca), TimeMeter())


class Loaded:
    def __init__(
        self, llvm: Library, data: bytes, meters: Meters, contracts: dict[str, Contract]
    ) -> None:
        self._llvm = llvm
        self._data = data
        self._meters = meters
        self._contracts = contracts
        self._root: Module | None = None
        self._keeps_debug = False
        self._copies = 0
        # The results of the last trial's stages. Trials come sorted, so no others are of use.
        self._path: list[tuple[tuple[tuple[str, ...], str], Module]] = []

    def close(self) -> None:
        if self._root:
            self._root.context.close()
        self._root, self._path, self._copies = None, [], 0

    def _parse(self) -> Module:
        with contextlib.ExitStack() as on_failure:
            module = on_failure.enter_context(Context(self._llvm)).parse(self._data)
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
    def _length(self) -> int:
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

    def measure(self, query: Measure) -> Measured | Later:
        keeps_debug = conditions_of(query).counts_debug
        if self._copies * len(self._data) > _BYTES_PER_CONTEXT or keeps_debug != self._keeps_debug:
            self.close()
            self._keeps_debug = keeps_debug
        contract = self._contract(query.objective)
        self._llvm.set_options(query.opt_options)
        if not query.exact:
            return self._cost(self._after_stages(query), contract, query)
        with self.fresh() as module:
            infer_data_layout(module)
            if query.stages:
                run_passes(module, ",".join(query.stages))
            return self._cost(module, contract, query)

    def audit(self, query: Audit) -> Measured:
        contract = self._contract(query.objective)
        with Context(self._llvm) as context:
            module = context.parse(query.tuned)
            contract.enforce(module)
            return Measured(instruction_count(module))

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

    def _contract(self, objective: Objective) -> Contract:
        if objective not in self._contracts:
            links = objective in OBJECT_OBJECTIVES
            with contextlib.ExitStack() as stack:
                reference = None
                if links or is_fortified(self.root):
                    self._llvm.set_options(())
                    reference = stack.enter_context(self.root.clone())
                    run_passes(reference, *STANDARD[objective])
                self._contracts[objective] = Contract.of(self.root, reference, links=links)
        return self._contracts[objective]

    def _cost(self, module: Module, contract: Contract, query: Measure) -> Measured | Later:
        contract.enforce(module)
        conditions = conditions_of(query)
        result = self._measured(module, query, conditions)
        if not conditions.features:
            return result
        cost = (result() if callable(result) else result).cost
        return Measured(cost, features=autophase(module))

    def _measured(self, module: Module, query: Measure, conditions: Conditions) -> Measured | Later:
        meters, options = self._meters, query.codegen_options
        if query.objective == "cycles":
            estimate = meters.cycles.estimate(module, self._length, conditions.cpu)
            return lambda: Measured(estimate())
        if query.objective == "runtime":
            return Measured(meters.time.against_o3(module, options, self.root, self._data))
        if not query.per_function:
            if query.objective == "size":
                return Measured(meters.size.total(module, options, conditions))
            return Measured(instruction_count(module, with_debug=conditions.counts_debug))
        if query.objective == "size":
            total, sizes = meters.size.by_symbol(module, options, conditions)
            # Mach-O puts an underscore before every name.
            prefix = "_" if "-apple-" in module.triple else ""
            costs = {f: sizes.get(prefix + module.name(f), 0) for f in module.definitions()}
        else:
            costs = function_counts(module)
            total = sum(costs.values())
        functions = {
            module.name(f): FunctionCost(
                cost, tuple(a for a in MASKING_ATTRIBUTES if module.has_attribute(f, a))
            )
            for f, cost in costs.items()
        }
        return Measured(total, functions)
