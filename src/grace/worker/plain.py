"""One program on the plain path: a run of `opt` for each trial.

It serves LLVM 10 and toolchains with no shared libLLVM. The search's sizes here take no account of
the link or the stack; the winner is held to both when it ships.
"""

import contextlib
import subprocess
from collections.abc import Iterator, Sequence

from grace.core import catalogue, pipeline
from grace.core.commands import failure_of
from grace.core.outcome import FunctionCost, Measured
from grace.core.queries import (
    OBJECT_OBJECTIVES,
    Audit,
    Facts,
    Measure,
    MeasureInProcess,
    Objective,
    conditions_of,
)
from grace.core.recipe import MASKING_ATTRIBUTES
from grace.features import autophase
from grace.llvm.door import Library
from grace.llvm.machine import run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.objectives.contract import Contract
from grace.objectives.instcount import instruction_count
from grace.objectives.text import Text
from grace.toolchain import mca
from grace.toolchain.model import Toolchain
from grace.toolchain.objects import object_size

_RANKING_ITERATIONS = 2


class Plain:
    """`llvm`, where there is one, reads modules and runs the trials of training."""

    def __init__(
        self,
        toolchain: Toolchain,
        llvm: Library | None,
        data: bytes,
        contracts: dict[str, Contract],
    ) -> None:
        self._toolchain = toolchain
        self._llvm = llvm
        self._data = data
        self._contracts = contracts

    def close(self) -> None:
        pass

    def _run(self, tool: str, flags: Sequence[str], given: bytes) -> bytes:
        done = subprocess.run(
            [self._toolchain.tool(tool), *flags], input=given, capture_output=True
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").rpartition("<stdin>:")[2]
            raise failure_of(tool, done.returncode, cause)
        return done.stdout

    def _after(self, passes: str, options: Sequence[str] = (), data: bytes | None = None) -> Text:
        """`opt` verifies what it reads and what it writes."""
        flags = [*options, *pipeline.opt_flags(passes, self._toolchain.major), "-S"]
        return Text(self._run("opt", flags, data or self._data).decode(errors="replace"))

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

    def _contract(self, objective: Objective) -> Contract:
        if objective not in self._contracts:
            original, links = self._after(""), objective in OBJECT_OBJECTIVES
            standard = pipeline.passes_text(catalogue.STANDARD[objective], self._toolchain.major)
            reference = self._after(standard) if links or "_chk(" in original.text else None
            self._contracts[objective] = Contract.between(original, reference, links=links)
        return self._contracts[objective]

    def audit(self, query: Audit) -> Measured:
        text = self._after("", data=query.tuned)
        self._contract(query.objective).enforce_on(text)
        return Measured(text.instructions())

    def _count_in_process(self, query: MeasureInProcess) -> Measured:
        contract = self._contract(query.objective)
        with self.fresh() as module:
            run_passes(module, ",".join(query.stages))
            contract.enforce(module)
            count = instruction_count(module, with_debug=query.conditions.counts_debug)
            return Measured(count, features=autophase(module) if query.conditions.features else ())

    def measure(self, query: Measure) -> Measured:
        if isinstance(query, MeasureInProcess):
            return self._count_in_process(query)
        text, conditions = (
            self._after(",".join(query.stages), query.opt_options),
            conditions_of(query),
        )
        self._contract(query.objective).enforce_on(text)
        functions = text.functions() if query.per_function else {}
        costs = {name: function.instructions for name, function in functions.items()}
        if query.objective == "instcount":
            total = text.instructions(with_debug=conditions.counts_debug)
        elif query.objective == "size":
            total, sizes = self._sizes(text, query)
            costs = {name: sizes.get(name, 0) for name in functions}
        elif query.objective == "cycles":
            total = self._cycles(text, mca.processor(text.triple, conditions.cpu))
        else:
            raise Rejected("training for runtime needs a toolchain with a shared libLLVM")
        features: tuple[int, ...] = ()
        if conditions.features:
            with self.fresh(text.text.encode()) as module:
                features = autophase(module)
        by_function = {
            name: FunctionCost(
                costs[name], tuple(a for a in MASKING_ATTRIBUTES if a in f.attributes)
            )
            for name, f in functions.items()
        }
        return Measured(total, by_function if query.per_function else None, features)

    def _sizes(self, text: Text, query: Measure) -> tuple[int, dict[str, int]]:
        from grace.toolchain.image import read_image  # its import would slow every worker's start

        relocation = "pic" if '"PIC Level"' in text.text else "static"
        flags = ["-filetype=obj", f"-relocation-model={relocation}", *query.codegen_options]
        data, llvm_size = (
            self._run("llc", flags, text.text.encode()),
            self._toolchain.tool("llvm-size"),
        )
        sizes = read_image(data, llvm_size).functions if query.per_function else {}
        return object_size(data, llvm_size, linked=conditions_of(query).linked), sizes

    def _cycles(self, text: Text, cpu: str) -> int:
        flags = [f"-mtriple={mca.architecture(text.triple)}", f"-mcpu={cpu}"]
        assembly = self._run("llc", flags, text.text.encode()).decode(errors="replace")
        tool = self._toolchain.tool("llvm-mca")
        cycles = mca.count(tool, assembly, text.triple, cpu, _RANKING_ITERATIONS)
        return cycles * mca.ITERATIONS // _RANKING_ITERATIONS
