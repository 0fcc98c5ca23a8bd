"""Counts IR instructions, less debug intrinsics, which take no room."""

from grace.llvm.door import Ref
from grace.llvm.module import Module


def _length(module: Module, function: Ref) -> int:
    # The innermost loop of every trial, so it does without generators.
    first, following = module.llvm.GetFirstInstruction, module.llvm.GetNextInstruction
    count = 0
    for block in module.walk("BasicBlock", function):
        instruction = first(block)
        while instruction:
            count += 1
            instruction = following(instruction)
    return count


def instruction_count(module: Module, *, with_debug: bool = False) -> int:
    total = sum(_length(module, f) for f in module.functions())
    return total if with_debug else total - len(module.debug_calls())


def function_counts(module: Module, *, with_debug: bool = False) -> dict[Ref, int]:
    debug = set() if with_debug else module.debug_calls()
    return {
        f: sum(i not in debug for i in module.instructions(f)) if debug else _length(module, f)
        for f in module.definitions()
    }
