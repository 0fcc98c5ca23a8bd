"""Narrows tables: a constant array of integers is stored in the fewest bytes that hold its values.

Only a table that nothing but its own module's loads can see is narrowed, and each load widens its
value again. Lock files ask for this, so what it does to a module must never change.
"""

import contextlib
import re
from collections.abc import Iterator
from ctypes import c_void_p
from typing import NamedTuple

from grace.ir.contract import is_local
from grace.llvm.door import Ref
from grace.llvm.machine import run_passes
from grace.llvm.module import Module

FIRST_MAJOR = 15  # before it, pointers have types
_INTEGER, _STRUCT, _ARRAY, _POINTER = 8, 10, 11, 12  # LLVMTypeKind values
_LOAD, _ADDRESS = 27, 29  # the LLVMOpcode values of load and getelementptr
_LARGEST_BYTES = 1 << 20
_BYTES_FOR_A_LOAD = 2  # what widening may add to the code
# The C API hides some of what a variable may have, such as the section that a pragma gave it.
_PLAIN = re.compile(
    r'@("[^"]*"|\S+) = (internal|private) (\w*unnamed_addr )?constant .*[]>}]'
    r"(, align \d+)?(, !dbg !\d+)*"
)


class _Unfit(Exception):
    """The variable is no table, or something other than a load of one element can see it."""


class _Step(NamedTuple):
    """An `address` that is `constant` elements past its `base`, and each index times its stride."""

    address: Ref
    base: Ref
    constant: int
    strides: list[tuple[Ref, int]]


class _Table:
    def __init__(self, module: Module, variable: Ref) -> None:
        self._module, self._llvm, self._variable = module, module.llvm, variable
        self._layout = self._llvm.GetModuleDataLayout(module.ref)
        self._steps: list[_Step] = []
        self._loads: list[Ref] = []
        whole = self._llvm.GlobalGetValueType(variable)
        self._element = self._leaf(whole)
        self._width = self._bytes(self._element)
        if self._width not in (2, 4, 8) or self._bytes(whole) > _LARGEST_BYTES:
            raise _Unfit
        self._follow(variable)
        self._values = list(self._flattened(self._llvm.GetInitializer(variable)))
        if len(self._values) * self._width != self._bytes(whole):
            raise _Unfit
        self._narrow_width, self._is_signed = _narrowest(self._values)
        self.saving = len(self._values) * (self._width - self._narrow_width)

    @property
    def is_worth_narrowing(self) -> bool:
        if not self._loads or self.saving <= _BYTES_FOR_A_LOAD * len(self._loads):
            return False
        text = self._llvm.take_message(self._llvm.PrintValueToString(self._variable))
        return bool(_PLAIN.fullmatch(text))

    def _bytes(self, kind: Ref) -> int:
        return int(self._llvm.ABISizeOfType(self._layout, kind))

    def _parts(self, kind: Ref) -> int:
        """clang writes an array that ends in zeros as a struct of arrays."""
        llvm = self._llvm
        count = {_ARRAY: llvm.GetArrayLength, _STRUCT: llvm.CountStructElementTypes}
        if llvm.GetTypeKind(kind) not in count or not (
            parts := count[llvm.GetTypeKind(kind)](kind)
        ):
            raise _Unfit
        return int(parts)

    def _leaf(self, kind: Ref) -> Ref:
        llvm = self._llvm
        while llvm.GetTypeKind(kind) != _INTEGER:
            self._parts(kind)
            is_array = llvm.GetTypeKind(kind) == _ARRAY
            kind = llvm.GetElementType(kind) if is_array else llvm.StructGetTypeAtIndex(kind, 0)
        if llvm.GetIntTypeWidth(kind) != 8 * self._bytes(kind):
            raise _Unfit
        return kind

    def _flattened(self, value: Ref | None) -> Iterator[int]:
        llvm = self._llvm
        if not value:
            raise _Unfit
        if (kind := llvm.TypeOf(value)) != self._element:
            for place in range(self._parts(kind)):
                yield from self._flattened(llvm.GetAggregateElement(value, place))
        elif llvm.IsAConstantInt(value):
            yield llvm.ConstIntGetSExtValue(value)
        elif llvm.IsUndef(value):  # a gap in the table of a switch
            yield 0
        else:
            raise _Unfit

    def _opcode(self, value: Ref) -> int | None:
        llvm = self._llvm
        if llvm.IsAInstruction(value):
            is_left_alone = self._module.has_attribute(self._module.function_of(value), "optnone")
            return None if is_left_alone else int(llvm.GetInstructionOpcode(value))
        return int(llvm.GetConstOpcode(value)) if llvm.IsAConstantExpr(value) else None

    def _follow(self, start: Ref) -> None:
        llvm, pointers = self._llvm, [start]
        for pointer in pointers:
            for user in self._module.users(pointer):
                opcode, kind = self._opcode(user), llvm.TypeOf(user)
                if opcode == _ADDRESS and llvm.GetTypeKind(kind) == _POINTER:
                    self._steps.append(self._step(user))
                    pointers.append(user)
                elif opcode == _LOAD and kind == self._element and self._is_ordinary(user):
                    self._loads.append(user)
                else:
                    raise _Unfit

    def _is_ordinary(self, load: Ref) -> bool:
        return not (self._llvm.GetVolatile(load) or self._llvm.GetOrdering(load))

    def _step(self, address: Ref) -> _Step:
        llvm = self._llvm
        base, *indices = self._module.operands(address)
        kind = llvm.GetGEPSourceElementType(address)
        self._leaf(kind)
        offset, strides = 0, []
        for depth, index in enumerate(indices):
            if depth and llvm.GetTypeKind(kind) != _ARRAY:
                raise _Unfit
            kind = llvm.GetElementType(kind) if depth else kind
            stride, rest = divmod(self._bytes(kind), self._width)
            if llvm.IsAConstantInt(index) and llvm.GetIntTypeWidth(llvm.TypeOf(index)) <= 64:
                offset += llvm.ConstIntGetSExtValue(index) * self._bytes(kind)
            # Without inbounds an offset may wrap around, which a smaller one would not.
            elif rest or llvm.IsAConstant(index) or not llvm.IsInBounds(address):
                raise _Unfit
            else:
                strides.append((index, stride))
        if offset % self._width or max([abs(offset), *(s for _, s in strides)]) > _LARGEST_BYTES:
            raise _Unfit
        return _Step(address, base, offset // self._width, strides)

    def narrow(self, builder: Ref) -> None:
        """The old variable is left unused."""
        llvm, context = self._llvm, self._module.context.ref
        element = llvm.IntTypeInContext(context, 8 * self._narrow_width)
        twins = {self._variable: self._narrow_variable(element)}
        for address, base, constant, strides in self._steps:
            if llvm.IsAInstruction(address):  # the builder folds the others to constants
                llvm.PositionBuilderBefore(builder, address)
            twin = twins[base]
            offset = llvm.ConstInt(llvm.Int32TypeInContext(context), constant, True)
            for index, stride in [(offset, 1)] * bool(constant) + strides:
                row = llvm.ArrayType(element, stride)
                twin = llvm.BuildGEP2(builder, row, twin, (c_void_p * 1)(index), 1, b"")
            twins[address] = twin
        widen = llvm.BuildSExt if self._is_signed else llvm.BuildZExt
        for load in self._loads:
            llvm.PositionBuilderBefore(builder, load)
            value = llvm.BuildLoad2(builder, element, twins[llvm.GetOperand(load, 0)], b"")
            llvm.ReplaceAllUsesWith(load, widen(builder, value, self._element, b""))
        for old in (*self._loads, *(step.address for step in reversed(self._steps))):
            if llvm.IsAInstruction(old):
                llvm.InstructionEraseFromParent(old)

    def _narrow_variable(self, element: Ref) -> Ref:
        """It takes the name, by which a linker script may place its section."""
        module, llvm, count = self._module, self._llvm, len(self._values)
        name = module.raw_name(self._variable)
        llvm.SetValueName2(self._variable, b"", 0)
        variable: Ref = llvm.AddGlobal(module.ref, llvm.ArrayType(element, count), name)
        mask = (1 << 8 * self._narrow_width) - 1
        values = (llvm.ConstInt(element, value & mask, False) for value in self._values)
        llvm.SetInitializer(variable, llvm.ConstArray(element, (c_void_p * count)(*values), count))
        llvm.SetGlobalConstant(variable, True)
        llvm.SetLinkage(variable, llvm.GetLinkage(self._variable))
        llvm.SetAlignment(variable, self._narrow_width)
        return variable


def _narrowest(values: list[int]) -> tuple[int, bool]:
    """The bytes for each, and whether it has a sign."""
    least, most = min(values), max(values)
    limits = {width: 1 << 8 * width - (least < 0) for width in (1, 2, 4, 8)}
    return next(w for w, limit in limits.items() if -limit <= least and most < limit), least < 0


def _tables(module: Module) -> Iterator[_Table]:
    llvm = module.llvm
    run_passes(module, "globaldce")  # it also drops the unused constants that refer to a table
    for variable in list(module.walk("Global", module.ref)):
        if is_local(module, variable) and llvm.IsGlobalConstant(variable):
            with contextlib.suppress(_Unfit):
                if (table := _Table(module, variable)).is_worth_narrowing:
                    yield table


def narrowing_saves(module: Module) -> int:
    """The bytes of data."""
    return sum(table.saving for table in _tables(module))


def narrow_tables(module: Module) -> None:
    builder = module.llvm.CreateBuilderInContext(module.context.ref)
    # One is done before the next is looked at, since its value may be the next one's index.
    for table in _tables(module):
        table.narrow(builder)
    module.llvm.DisposeBuilder(builder)
    run_passes(module, "globaldce")
