"""Parking: takes the bodies out of a module's functions, and puts each back when it is wanted.

Until LLVM 20 the C API runs passes only on a whole module. A parked function is a declaration, so
neither a pass nor a copy of the module spends any time on it.
"""

import contextlib
from collections.abc import Collection, Iterator

from grace.llvm.door import Ref
from grace.llvm.module import Module


class Parking:
    """The module is valid again only after `close`."""

    def __init__(self, module: Module) -> None:
        llvm = module.llvm
        self._module = module
        # Blocks need a function and a module, since passes ask for those of a global's users.
        self._lot = Module(
            module.context, llvm.ModuleCreateWithNameInContext(b"", module.context.ref)
        )
        llvm.SetDataLayout(self._lot.ref, llvm.GetDataLayoutStr(module.ref))
        self._places = {
            function: llvm.AddFunction(self._lot.ref, b"", llvm.GlobalGetValueType(function))
            for function in module.definitions()
        }
        for function, place in self._places.items():
            self._move(function, place)

    def _move(self, source: Ref, destination: Ref) -> None:
        llvm = self._module.llvm
        while block := llvm.GetFirstBasicBlock(source):
            llvm.RemoveBasicBlockFromParent(block)
            llvm.AppendExistingBasicBlock(destination, block)
        if llvm.HasPersonalityFn(source):  # a declaration may not have one
            llvm.SetPersonalityFn(destination, llvm.GetPersonalityFn(source))
            llvm.SetPersonalityFn(source, None)

    @contextlib.contextmanager
    def only(self, functions: Collection[Ref]) -> Iterator[None]:
        """These have their bodies meanwhile."""
        for function in functions:
            self._move(self._places[function], function)
        try:
            yield
        finally:
            for function in functions:
                self._move(function, self._places[function])

    def close(self) -> None:
        for function, place in self._places.items():
            self._move(place, function)
        self._lot.close()
