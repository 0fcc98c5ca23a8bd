"""The `size` objective during search: bytes of an object generated in-process."""

import hashlib

from grace.llvm.machine import emit_object
from grace.llvm.module import Context, Module
from grace.llvm.symbols import symbol_sizes
from grace.toolchain.objects import object_size

_REMEMBERED = 512


class SizeMeter:
    """Generates code once for candidates that end in identical IR."""

    def __init__(self, llvm_size: str) -> None:
        self._llvm_size = llvm_size
        self._known: dict[tuple[bytes, tuple[str, ...]], int] = {}

    def total(self, module: Module, options: tuple[str, ...]) -> int:
        bitcode = module.bitcode()
        key = (hashlib.sha256(bitcode).digest(), options)
        if key not in self._known:
            if len(self._known) == _REMEMBERED:
                del self._known[next(iter(self._known))]
            self._known[key] = object_size(_generate(module, bitcode, options), self._llvm_size)
        return self._known[key]

    def by_symbol(self, module: Module, options: tuple[str, ...]) -> tuple[int, dict[str, int]]:
        data = _generate(module, module.bitcode(), options)
        return object_size(data, self._llvm_size), symbol_sizes(module.llvm, data)


def _generate(module: Module, bitcode: bytes, options: tuple[str, ...]) -> bytes:
    # Reading bitcode back resets the order of uses, which sways code generation. Equal bitcode
    # then has an equal size, and it is the order that clang sees when the winner ships.
    module.llvm.set_options(options)
    with Context(module.llvm) as context:
        return emit_object(context.parse(bitcode))
