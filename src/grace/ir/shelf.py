"""A shelf: a module kept so that an excerpt of a few functions costs little more than they do."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator

from grace.ir import inlining
from grace.llvm.door import Library, Ref
from grace.llvm.machine import run_passes
from grace.llvm.module import Context, Module
from grace.llvm.parking import Parking

_EXTERNAL, _AVAILABLE_EXTERNALLY, _WEAK, _APPENDING, _INTERNAL = 0, 1, 5, 7, 8
# Passes fold small constants, and a computed goto needs its table. A large one is only slow.
_LARGEST_CONSTANT = 4096


class Shelf:
    """Every symbol on it is an external declaration. `defined` were not, before."""

    def __init__(self, llvm: Library, bitcode: bytes) -> None:
        self._context = Context(llvm)
        llvm.ContextSetDiscardValueNames(self._context.ref, True)
        self._module = module = self._context.parse(bitcode)
        self.defined = frozenset(
            module.name(symbol)
            for symbol in module.symbols()
            if not llvm.IsDeclaration(symbol) and llvm.GetLinkage(symbol) != _AVAILABLE_EXTERNALLY
        )
        self._functions = {module.name(f): f for f in module.definitions()}
        self._constants: defaultdict[Ref, dict[Ref, Ref]] = defaultdict(dict)
        llvm.SetModuleInlineAsm2(module.ref, b"", 0)
        for alias in module.walk("GlobalAlias", module.ref):
            llvm.ReplaceAllUsesWith(alias, llvm.GetOperand(alias, 0))
            llvm.SetLinkage(alias, _INTERNAL)
        for function in self._functions.values():
            self._expose(function)
        for number, variable in enumerate(module.walk("Global", module.ref)):
            if not llvm.IsDeclaration(variable):
                self._shelve(variable, number)
        self._parking = Parking(module)

    def close(self) -> None:
        self._parking.close()
        self._context.close()

    def _expose(self, symbol: Ref) -> None:
        llvm = self._module.llvm
        llvm.SetLinkage(symbol, _EXTERNAL)
        llvm.SetComdat(symbol, None)
        llvm.SetSection(symbol, b"")

    def _shelve(self, variable: Ref, number: int) -> None:
        module, llvm = self._module, self._module.llvm
        layout = llvm.GetModuleDataLayout(module.ref)
        size = llvm.ABISizeOfType(layout, llvm.GlobalGetValueType(variable))
        is_final = llvm.GetLinkage(variable) != _WEAK
        if llvm.IsGlobalConstant(variable) and is_final and size <= _LARGEST_CONSTANT:
            for function in module.functions_using(variable):
                self._constants[function][variable] = llvm.GetInitializer(variable)
        if not module.name(variable) or llvm.GetLinkage(variable) == _APPENDING:
            name = b"grace.%d" % number
            llvm.SetValueName2(variable, name, len(name))
            self.defined |= {name.decode()}
        llvm.SetInitializer(variable, None)
        self._expose(variable)

    @contextlib.contextmanager
    def excerpt(self, kept: Collection[str], inlined: Collection[str] = ()) -> Iterator[Module]:
        """A module of the `kept` functions, and of those that are to be `inlined` into them."""
        llvm = self._module.llvm
        functions = [self._functions[name] for name in (*kept, *inlined) if name in self._functions]
        constants = {v: value for f in functions for v, value in self._constants[f].items()}
        for variable, value in constants.items():
            llvm.SetInitializer(variable, value)
        with self._parking.only(functions):
            copy = Module(self._context, self._module.ref).clone()  # it has other bodies each time
        for variable in constants:
            llvm.SetInitializer(variable, None)
        with copy:
            run_passes(copy, "globaldce")
            bitcode = copy.bitcode()
        # A context of its own resets the order of uses, and leaves nothing behind in the shelf's.
        with Context(llvm) as context:
            llvm.ContextSetDiscardValueNames(context.ref, True)
            module = context.parse(bitcode)
            for function in module.definitions() if inlined else ():
                is_inlined = module.name(function) in inlined
                # A weak function tells its callers nothing, so its company cannot sway its cost.
                llvm.SetLinkage(function, _INTERNAL if is_inlined else _WEAK)
                inlining.force(module, function, is_inlined=is_inlined)
            yield module
