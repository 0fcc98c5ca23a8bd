"""The bytes of each function of an excerpt. One that was sized before is not generated again.

The machine outliner is off, since it would move a function's bytes to whichever company it keeps.
"""

import hashlib
from collections.abc import Collection

from grace.core import stack
from grace.core.queries import FunctionSize
from grace.core.triples import gives_elf
from grace.ir.contract import generate_all_but
from grace.ir.text import Text
from grace.llvm.machine import emit_object
from grace.llvm.module import Context, Module
from grace.llvm.symbols import function_sizes
from grace.toolchain.attribution import Share, shares
from grace.toolchain.elf import is_elf

_NO_OUTLINER = "-enable-machine-outliner=never"
_REMEMBERED = 200_000
_EXTERNAL, _AVAILABLE_EXTERNALLY = 0, 1


def frames_as_warnings(module: Module) -> None:
    """The C API reports a frame in no other way."""
    for function in module.definitions():
        module.set_string_attribute(function, "warn-stack-size", "0")


class Sizer:
    def __init__(self) -> None:
        self._known: dict[bytes, FunctionSize] = {}

    def sizes(
        self, module: Module, options: tuple[str, ...], defined: Collection[str], *, linked: bool
    ) -> dict[str, FunctionSize]:
        """The whole module has `defined`; any other symbol is new, or imported."""
        setting = ascii((module.triple, options, linked))
        keys = {
            name: hashlib.sha256((setting + content).encode()).digest()
            for name, content in Text(module.text()).contents().items()
        }
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        if old := [name for name, key in keys.items() if key in self._known]:
            generate_all_but(module, set(old))
        if len(old) < len(keys):
            found = _generate(module, options, defined, linked)
            self._known |= {keys[name]: size for name, size in found.items() if name in keys}
        return {name: self._known[key] for name, key in keys.items() if key in self._known}


def _generate(
    module: Module, options: tuple[str, ...], defined: Collection[str], linked: bool
) -> dict[str, FunctionSize]:
    llvm = module.llvm
    llvm.set_options((*(o for o in options if "-enable-machine-outliner" not in o), _NO_OUTLINER))
    with Context(llvm) as context:
        copy = context.parse(module.bitcode())  # for the order of uses that ships
        if gives_elf(copy.triple):
            _group(copy, defined)
        frames_as_warnings(copy)
        names = [copy.name(f) for f in copy.definitions()]
        data = emit_object(copy)
        frames = stack.frames_in("\n".join(context.warnings))
    code = function_sizes(llvm, data, names, module.triple)
    if is_elf(data):
        found = shares(data, linked=linked)
    else:
        found = {name: Share(size, frozenset()) for name, size in code.items() if size}
    return {
        name: FunctionSize(
            share.size,
            frames.get(name, 0),
            tuple(sorted(symbol for symbol in share.references if symbol not in defined)),
            code.get(name, 0),
        )
        for name, share in found.items()
    }


def _group(module: Module, defined: Collection[str]) -> None:
    """A section group for each function gathers its jump tables, and those that passes made."""
    llvm = module.llvm
    groups = {}
    for function in module.definitions():
        if llvm.GetLinkage(function) != _AVAILABLE_EXTERNALLY:
            groups[function] = llvm.GetOrInsertComdat(module.ref, module.name(function).encode())
            llvm.SetLinkage(function, _EXTERNAL)
            llvm.SetComdat(function, groups[function])
    for variable in module.walk("Global", module.ref):
        if not llvm.IsDeclaration(variable) and module.name(variable) not in defined:
            users = (groups.get(function) for function in module.functions_using(variable))
            llvm.SetComdat(variable, next(filter(None, users), None))
