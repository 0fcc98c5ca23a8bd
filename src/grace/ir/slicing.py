"""Cuts small modules out of a large one: each is a function with as many callees as fit."""

import random

from grace.core.queries import Slice
from grace.ir.contract import is_local
from grace.ir.counting import function_counts
from grace.llvm.door import Ref
from grace.llvm.machine import run_passes
from grace.llvm.module import Module

_EXTERNAL, _AVAILABLE_EXTERNALLY, _INTERNAL = 0, 1, 8


def slices(module: Module, query: Slice) -> list[bytes]:
    lengths = function_counts(module)
    if sum(lengths.values()) <= query.max_instructions:
        return [module.bitcode()] if sum(lengths.values()) >= query.min_instructions else []
    roots = [f for f in lengths if module.llvm.GetLinkage(f) != _AVAILABLE_EXTERNALLY]
    random.Random(query.seed).shuffle(roots)
    found: list[bytes] = []
    covered: set[Ref] = set()
    for root in roots:
        if len(found) == query.count:
            break
        if root in covered or lengths[root] > query.max_instructions:
            continue
        members = _with_callees(module, root, lengths, query.max_instructions)
        if sum(lengths[f] for f in members) >= query.min_instructions:
            covered.update(members)
            found.append(_extract(module, root, members))
    return found


def _with_callees(module: Module, root: Ref, lengths: dict[Ref, int], limit: int) -> list[Ref]:
    members = [root]
    room = limit - lengths[root]
    for function in members:
        for instruction in module.instructions(function):
            for callee in module.operands(instruction)[-1:]:
                if callee in lengths and lengths[callee] <= room and callee not in members:
                    members.append(callee)
                    room -= lengths[callee]
    return members


def _extract(module: Module, root: Ref, members: list[Ref]) -> bytes:
    llvm = module.llvm
    with module.clone() as part:
        for alias in list(part.walk("GlobalAlias", part.ref)):
            # An alias of a declaration is invalid; unused and local, it goes with globaldce.
            llvm.ReplaceAllUsesWith(alias, llvm.GetOperand(alias, 0))
            llvm.SetLinkage(alias, _INTERNAL)
        for original, copy in list(zip(module.functions(), part.functions(), strict=True)):
            if original == root:
                llvm.SetLinkage(copy, _EXTERNAL)
            elif original not in members and not llvm.IsDeclaration(copy):
                _declare(part, copy)
        for variable in part.walk("Global", part.ref):
            # A variable's other writers are gone, so left local it would look constant.
            written = is_local(part, variable) and not llvm.IsGlobalConstant(variable)
            if written or llvm.GetLinkage(variable) == _EXTERNAL:
                llvm.SetInitializer(variable, None)
                llvm.SetLinkage(variable, _EXTERNAL)
                llvm.SetComdat(variable, None)
        run_passes(part, "globaldce")
        part.verify()
        return part.bitcode()


def _declare(part: Module, function: Ref) -> None:
    """Swap a definition for a declaration, since the C API cannot delete a body."""
    llvm = part.llvm
    name = part.name(function).encode()
    declaration = llvm.AddFunction(part.ref, b"", llvm.GlobalGetValueType(function))
    llvm.SetFunctionCallConv(declaration, llvm.GetFunctionCallConv(function))
    llvm.ReplaceAllUsesWith(function, declaration)
    llvm.DeleteFunction(function)
    llvm.SetValueName2(declaration, name, len(name))
