"""One program on the plain path: a run of `opt` for each trial.

It serves LLVM 10, and toolchains with no shared libLLVM.
"""

import contextlib
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grace import objectives
from grace.core import catalogue, pipeline
from grace.core.commands import execute
from grace.core.errors import CommandFailed
from grace.core.outcome import FunctionCost, Measured
from grace.core.queries import Audit, Facts, Measure, Placement
from grace.core.recipe import MASKING_ATTRIBUTES
from grace.ir.contract import Contract
from grace.ir.features import autophase
from grace.ir.placement import placement_in
from grace.ir.text import Text
from grace.llvm.door import Library
from grace.llvm.legacy import separable_stages
from grace.llvm.module import Context, Module, Rejected
from grace.toolchain.model import Toolchain
from grace.worker.loaded import Later, Loaded, Meters


class Plain:
    """`llvm`, where there is one, reads modules and runs the trials of training."""

    def __init__(
        self,
        toolchain: Toolchain,
        llvm: Library | None,
        data: bytes,
        meters: Meters,
        contracts: dict[str, Contract],
    ) -> None:
        self._toolchain = toolchain
        self._llvm = llvm
        self._data = data
        self._meters = meters
        self._contracts = contracts
        self._loaded = llvm and Loaded(llvm, toolchain.major, data, meters, contracts)

    def close(self) -> None:
        if self._loaded:
            self._loaded.close()

    def _after(self, passes: str, options: Sequence[str] = (), data: bytes | None = None) -> Text:
        """`opt` verifies what it reads and what it writes."""
        flags = [*options, *pipeline.opt_flags(passes, self._toolchain.major), "-S"]
        try:
            printed = execute([self._toolchain.tool("opt"), *flags], given=data or self._data)
        except CommandFailed as error:
            raise type(error)(str(error).rpartition("<stdin>:")[2]) from None
        return Text(printed.stdout.decode(errors="replace"))

    @contextlib.contextmanager
    def fresh(self, data: bytes | None = None) -> Iterator[Module]:
        if not self._llvm:
            raise Rejected("this needs a toolchain with a shared libLLVM")
        with Context(self._llvm) as context:
            module = context.parse(data or self._data)
            module.verify()
            yield module

    def survey(self) -> Facts:
        text = self._after("")
        attributes = [function.attributes for function in text.functions().values()]
        needs_lowering = any("alwaysinline" in a for a in attributes) or "@llvm.coro." in text.text
        return Facts(
            triple=text.triple,
            instructions=text.instructions(),
            functions=len(attributes),
            optnone_functions=sum("optnone" in a for a in attributes),
            needs_lowering=needs_lowering and self._toolchain.major > catalogue.LEGACY_MAJOR,
        )

    def placement(self) -> Placement:
        return placement_in(self._after(""))

    def _contract(self, objective_name: str, will_be_linked: bool = False) -> Contract:
        objective = objectives.find(objective_name)
        links = objective.measures_object or will_be_linked
        if (name := f"{objective.name} {links}") not in self._contracts:
            original = self._after("")
            standard = pipeline.passes_text(objective.standard, self._toolchain.major)
            reference = self._after(standard) if links or "_chk(" in original.text else None
            self._contracts[name] = Contract.between(original, reference, links=links)
        return self._contracts[name]

    def audit(self, query: Audit) -> Measured:
        text = self._after("", data=query.tuned)
        self._contract(query.objective).enforce_on(text)
        return Measured(text.instructions(with_debug=query.counts_debug))

    def measure(self, query: Measure) -> Measured | Later:
        if query.application:
            raise Rejected("this recipe needs a toolchain with a shared libLLVM")
        if query.in_process and self._llvm and self._loaded:
            stages = query.stages if query.exact else separable_stages(self._llvm, query.stages)
            return self._loaded.measure(replace(query, stages=stages))
        text = self._after(",".join(query.stages), query.opt_options)
        for run in query.tail_runs:
            text = self._after(run.passes, query.opt_options + run.options, text.text.encode())
        self._contract(query.objective, query.will_be_linked).enforce_on(text)
        reading = self._meters(query.objective).read_text(text, query)
        features: tuple[int, ...] = ()
        if query.conditions.features:
            with self.fresh(text.text.encode()) as module:
                features = autophase(module)
        if not query.per_function:
            return Measured(reading.total, features=features)
        functions = {
            name: FunctionCost(
                reading.functions.get(name, 0),
                tuple(a for a in MASKING_ATTRIBUTES if a in function.attributes),
            )
            for name, function in text.functions().items()
        }
        return Measured(reading.total, functions, features)
