"""A module's structure as a set, for finding near-duplicates. No name, constant or order of
functions enters it."""

import zlib

from grace.llvm.module import Module

_RUN = 5


def shingles(module: Module) -> frozenset[int]:
    llvm, debug = module.llvm, module.debug_calls()
    found: set[int] = set()
    for function in module.definitions():
        tokens = bytearray()
        for instruction in module.instructions(function):
            if instruction not in debug:
                kind = llvm.GetTypeKind(llvm.TypeOf(instruction))
                operands = min(llvm.GetNumOperands(instruction), 255)
                tokens += bytes((llvm.GetInstructionOpcode(instruction), kind, operands))
        starts = range(0, max(1, len(tokens) - 3 * (_RUN - 1)), 3)
        found.update(zlib.crc32(tokens[at : at + 3 * _RUN]) for at in starts)
    return frozenset(found)
