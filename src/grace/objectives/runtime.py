"""The `runtime` objective: measured time, against the user's own clang command.

Tuning times the user's workload. Training has none, so its meter times a whole program's `main`
inside the worker, in turns with its -O3 build, so that the machine's changing speed cancels out.
"""

import functools
import time

from grace.core.catalogue import O3
from grace.core.queries import Measure
from grace.ir.text import Text
from grace.llvm.jit import Main, loaded_main
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.objectives.memo import Memo
from grace.objectives.objective import Meter, Objective, Reading, Untuned
from grace.toolchain.model import Toolchain

O3_COST = 100_000
_TURNS = 4


class TimeMeter(Meter):
    def __init__(self, toolchain: Toolchain) -> None:
        super().__init__(toolchain)
        self._memo = Memo()
        self._references: dict[bytes, bytes] = {}

    def read(self, module: Module, query: Measure, untuned: Untuned) -> Reading:
        root, source, options = untuned.root, untuned.data, query.codegen_options
        if source not in self._references:
            root.llvm.set_options(())
            with root.clone() as copy:
                run_passes(copy, *O3)
                self._references[source] = _generate(copy, ())
        reference = self._references[source]

        def measure() -> int:
            code = _generate(module, options)
            if code == reference:
                return O3_COST
            return self._memo.cost(code, functools.partial(_race, module, code, reference))

        return Reading(self._memo.cost((module.bitcode(), options), measure))

    def read_text(self, text: Text, query: Measure) -> Reading:
        raise Rejected("training for runtime needs a toolchain with a shared libLLVM")


class Runtime(Objective):
    name = "runtime"
    measure = "ns"
    baseline_name = "clang -O3"
    standard = O3
    level = "O3"
    link_standard = ("lto<O3>",)
    aim = "speed"
    meter = TimeMeter
    measures_object = True
    is_timed = True
    default_refine = "ga,options,functions"
    trial_overhead = 4.0
    thrift = 1.5
    # Puts loops into the form that loop passes need, which decides what the vectoriser can do.
    prelude = ("sroa", "instcombine", "simplifycfg", "loop-rotate", "licm")
    corpus_needs = ", each a whole program for this machine with `int main(void)`"

    def coreset_name(self, triple: str, major: int | None) -> str:
        return "speed"


def _generate(module: Module, options: tuple[str, ...]) -> bytes:
    module.llvm.set_options(options)
    with Context(module.llvm) as context:
        return emit_object(context.parse(module.bitcode()), as_o3=True)


def _race(module: Module, code: bytes, reference: bytes) -> int:
    with loaded_main(module.llvm, code) as main, loaded_main(module.llvm, reference) as o3:
        if main() != o3():
            raise Rejected("main returns something else than it does under -O3")
        turns = [(_nanoseconds(main), _nanoseconds(o3)) for _ in range(_TURNS)]
    tuned, baseline = map(min, zip(*turns, strict=True))
    return max(1, O3_COST * int(tuned) // max(1, int(baseline)))


def _nanoseconds(main: Main) -> int:
    start = time.thread_time_ns()
    main()
    return time.thread_time_ns() - start
