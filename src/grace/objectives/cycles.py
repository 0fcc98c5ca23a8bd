"""The `cycles` objective during search: llvm-mca on assembly that is generated in-process."""

import functools
import hashlib
from collections.abc import Callable

from grace.llvm.machine import emit_assembly
from grace.llvm.module import Context, Module
from grace.objectives.memo import Memo
from grace.toolchain import mca

# A large module fills the simulated pipeline in one pass; a small one needs several.
_INSTRUCTIONS_SIMULATED = 2000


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


class CycleMeter:
    def __init__(self, llvm_mca: str) -> None:
        self._llvm_mca = llvm_mca
        self._memo = Memo()
        self._batches: dict[tuple[str, str, int], _Batch] = {}

    def estimate(
        self, module: Module, input_length: int, chosen_cpu: str | None
    ) -> Callable[[], int]:
        """The final count, scaled up from as few iterations as the input's length allows.

        Call the result as late as may be: all that are asked for until then are simulated at once.
        """
        triple, bitcode = module.triple, module.bitcode()
        cpu = mca.processor(triple, chosen_cpu)
        iterations = min(mca.ITERATIONS, 1 + _INSTRUCTIONS_SIMULATED // max(1, input_length))
        model, digest = (triple, cpu, iterations), hashlib.sha256(bitcode).digest()
        if known := self._memo.get((digest, model)):
            return lambda: known
        self._batches = {key: batch for key, batch in self._batches.items() if batch.is_open}
        batch = self._batches.setdefault(model, _Batch(self._llvm_mca, *model))
        if digest not in batch.assemblies:
            with Context(module.llvm) as context:
                copy = context.parse(bitcode)
                batch.assemblies[digest] = emit_assembly(copy, mca.architecture(triple), cpu)
        return lambda: self._memo.cost(
            (digest, model), lambda: batch.cycles(digest) * mca.ITERATIONS // iterations
        )
