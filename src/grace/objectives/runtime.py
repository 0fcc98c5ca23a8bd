"""The `runtime` objective during training: a whole program's `main`, timed inside the worker.

It is timed in turns with its -O3 build, so that the machine's changing speed cancels out.
"""

import functools
import time

from grace.core.catalogue import O3
from grace.llvm.jit import Main, loaded_main
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.objectives.memo import Memo

O3_COST = 100_000
_TURNS = 4


class TimeMeter:
    def __init__(self) -> None:
        self._memo = Memo()
        self._references: dict[bytes, bytes] = {}

    def against_o3(
        self, module: Module, options: tuple[str, ...], root: Module, source: bytes
    ) -> int:
        """`root` is the module before any pass, parsed from `source`."""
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

        return self._memo.cost((module.bitcode(), options), measure)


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
