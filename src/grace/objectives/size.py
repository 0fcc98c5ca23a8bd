"""The `size` objective during search: bytes of an object generated in-process."""

from grace.core import stack
from grace.core.queries import PLAIN, Conditions
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.llvm.symbols import symbol_sizes
from grace.objectives.contract import internalise_all_but
from grace.objectives.memo import Memo
from grace.toolchain.objects import object_size


class SizeMeter:
    def __init__(self, llvm_size: str) -> None:
        self._llvm_size = llvm_size
        self._memo = Memo()

    def total(
        self, module: Module, options: tuple[str, ...], conditions: Conditions = PLAIN
    ) -> int:
        bitcode = module.bitcode()
        return self._memo.cost(
            (bitcode, options, conditions),
            lambda: self._size(_generate(module, bitcode, options, conditions), conditions),
        )

    def by_symbol(
        self, module: Module, options: tuple[str, ...], conditions: Conditions = PLAIN
    ) -> tuple[int, dict[str, int]]:
        data = _generate(module, module.bitcode(), options, conditions)
        return self._size(data, conditions), symbol_sizes(module.llvm, data)

    def _size(self, data: bytes, conditions: Conditions) -> int:
        return object_size(data, self._llvm_size, linked=conditions.linked)


def _generate(
    module: Module, bitcode: bytes, options: tuple[str, ...], conditions: Conditions
) -> bytes:
    # Reading bitcode back resets the order of uses, which sways code generation. Equal bitcode
    # then has an equal size, and it is the order that clang sees when the winner ships.
    llvm = module.llvm
    llvm.set_options(options)
    with Context(llvm) as context:
        copy = context.parse(bitcode)
        if conditions.needed is not None:  # what --gc-sections will do
            internalise_all_but(copy, set(conditions.needed))
            run_passes(copy, "globaldce")
        if not (limit := conditions.stack):
            return emit_object(copy)
        for function in copy.definitions():
            most = stack.former_size(copy.name(function), limit.frames) + limit.growth
            llvm.AddTargetDependentFunctionAttr(function, b"warn-stack-size", b"%d" % most)
        data = emit_object(copy)
        for warning in context.warnings:
            if "stack frame size" in warning:
                raise Rejected(warning.partition(": ")[2])
        return data
