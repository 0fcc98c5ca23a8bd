"""The `cycles` objective: llvm-mca's static estimate, against `opt -O3`."""

import functools
import hashlib
from collections.abc import Callable

from grace.core import catalogue
from grace.core.commands import tool_output
from grace.core.queries import Measure
from grace.ir.text import Text
from grace.llvm.machine import emit_assembly
from grace.llvm.module import Context, Module
from grace.objectives.memo import Memo
from grace.objectives.objective import Meter, Objective, Reading, Shipment, Untuned
from grace.toolchain import mca
from grace.toolchain.model import Toolchain

# A large module fills the simulated pipeline in one pass; a small one needs several.
_INSTRUCTIONS_SIMULATED = 2000
_ITERATIONS_BY_STOCK_TOOLS = 2


class _Batch:
    """Assemblies that wait to share one run of llvm-mca, by the digest of their bitcode."""

    def __init__(self, llvm_mca: str, triple: str, cpu: str, iterations: int) -> None:
        self.assemblies: dict[bytes, str] = {}
        self.is_open = True
        self._llvm_mca = llvm_mca
        self._model = (triple, cpu, iterations)

    @functools.cached_property
    def _totals(self) -> dict[str, int]:
        self.is_open = False
        distinct = list(dict.fromkeys(self.assemblies.values()))
        totals = mca.count_together(self._llvm_mca, distinct, *self._model)
        return dict(zip(distinct, totals, strict=True)) if totals else {}

    def cycles(self, digest: bytes) -> int:
        assembly = self.assemblies[digest]
        return self._totals.get(assembly) or mca.count(self._llvm_mca, assembly, *self._model)


class CycleMeter(Meter):
    def __init__(self, toolchain: Toolchain) -> None:
        super().__init__(toolchain)
        self._llvm_mca = str(toolchain.find("llvm-mca") or "llvm-mca")
        self._memo = Memo()
        self._batches: dict[tuple[str, str, int], _Batch] = {}

    def read(self, module: Module, query: Measure, untuned: Untuned) -> Callable[[], Reading]:
        """The final count, scaled up from as few iterations as the input's length allows.

        Call the result as late as may be: all that are asked for until then are simulated at once.
        """
        triple, bitcode = module.triple, module.bitcode()
        cpu = mca.processor(triple, query.conditions.cpu)
        iterations = min(
            mca.ITERATIONS, 1 + _INSTRUCTIONS_SIMULATED // max(1, untuned.instructions)
        )
        model, digest = (triple, cpu, iterations), hashlib.sha256(bitcode).digest()
        if known := self._memo.get((digest, model)):
            return lambda: Reading(known)
        self._batches = {key: batch for key, batch in self._batches.items() if batch.is_open}
        batch = self._batches.setdefault(model, _Batch(self._llvm_mca, *model))
        if digest not in batch.assemblies:
            with Context(module.llvm) as context:
                copy = context.parse(bitcode)
                batch.assemblies[digest] = emit_assembly(copy, mca.architecture(triple), cpu)
        return lambda: Reading(
            self._memo.cost(
                (digest, model), lambda: batch.cycles(digest) * mca.ITERATIONS // iterations
            )
        )

    def read_text(self, text: Text, query: Measure) -> Reading:
        triple, iterations = text.triple, _ITERATIONS_BY_STOCK_TOOLS
        cpu = mca.processor(triple, query.conditions.cpu)
        llc = [self.toolchain.tool("llc"), f"-mtriple={mca.architecture(triple)}", f"-mcpu={cpu}"]
        assembly, _ = tool_output(llc, given=text.text)
        cycles = mca.count(self._llvm_mca, assembly, triple, cpu, iterations)
        return Reading(cycles * mca.ITERATIONS // iterations)


class Cycles(Objective):
    name = "cycles"
    measure = "predicted cycles"
    baseline_name = "opt -O3"
    caveat = (
        "Cycles are llvm-mca's static estimate, which favours short code over fast code.\n"
        "For real speed, use --objective runtime."
    )
    standard = catalogue.O3
    level = "O3"
    meter = CycleMeter
    tools = ("llc", "llvm-mca")
    models_processor = True
    default_refine = "none"
    default_top = 100
    also_tried = (catalogue.O3,)
    trial_overhead = 2.5

    def processor(self, triple: str, chosen: str | None) -> str:
        return mca.processor(triple, chosen)

    def shipped_cost(self, shipment: Shipment) -> int:
        triple, bitcode = shipment.triple, shipment.file(".bc")
        cpu = self.processor(triple, shipment.cpu)
        return mca.final_count(shipment.toolchain, bitcode, triple, cpu, shipment.stop.seconds_left)
