"""Contexts and modules, as handles with one owner each."""

import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_uint, c_void_p
from typing import Self

from grace.llvm.door import DiagnosticHandler, Library, Ref

_SEVERITY_ERROR, _SEVERITY_WARNING = 0, 1
_RETURN_STATUS = 2  # the verifier's other modes abort or print
_FUNCTION_INDEX = 0xFFFFFFFF
_INDIRECT_BRANCH = 4


class Rejected(Exception):
    """LLVM refused something and is still usable. The `culprits` are functions."""

    def __init__(self, reason: str, culprits: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.culprits = culprits


class Context:
    """Closing it frees every module in it, and the constants and metadata that they left."""

    def __init__(self, llvm: Library) -> None:
        self.llvm = llvm
        self.ref: Ref = llvm.ContextCreate()
        self.warnings: list[str] = []
        self._errors: list[str] = []
        # Without a handler an error exits the process; with one, the failed call reports success.
        self._handler = DiagnosticHandler(self._record)
        llvm.ContextSetDiagnosticHandler(self.ref, self._handler, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.llvm.ContextDispose(self.ref)
        del self._handler  # it refers back to this object

    def _record(self, diagnostic: Ref, _: Ref) -> None:
        severity = self.llvm.GetDiagInfoSeverity(diagnostic)
        if severity in (_SEVERITY_ERROR, _SEVERITY_WARNING):
            text = self.llvm.take_message(self.llvm.GetDiagInfoDescription(diagnostic))
            (self._errors if severity == _SEVERITY_ERROR else self.warnings).append(text)

    def raise_errors(self, message: str = "") -> None:
        errors, self._errors = [*self._errors, *filter(None, [message])], []
        if errors:
            raise Rejected(errors[0].strip().splitlines()[0])

    def parse(self, data: bytes, name: bytes = b"IR") -> "Module":
        module, message = c_void_p(), c_void_p()
        # The parser takes the buffer over, whether or not it succeeds.
        buffer = self.llvm.CreateMemoryBufferWithMemoryRangeCopy(data, len(data), name)
        self.llvm.ParseIRInContext(self.ref, buffer, byref(module), byref(message))
        self.raise_errors(self.llvm.take_message(message.value))
        if not module.value:
            raise Rejected("not LLVM IR")
        return Module(self, module.value)


class Module:
    def __init__(self, context: Context, ref: Ref) -> None:
        self.context = context
        self.llvm = context.llvm
        self.ref = ref

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.llvm.DisposeModule(self.ref)

    def clone(self) -> "Module":
        # LLVM's own copy leaves a table of labels pointing into the original, and passes then take
        # the code behind those labels for dead.
        if self._has_computed_goto:
            return self.context.parse(self.bitcode())
        copy = Module(self.context, self.llvm.CloneModule(self.ref))
        copy._has_computed_goto = False
        return copy

    @functools.cached_property
    def _has_computed_goto(self) -> bool:
        blocks = (block for f in self.definitions() for block in self.walk("BasicBlock", f))
        ends = map(self.llvm.GetBasicBlockTerminator, blocks)
        return _INDIRECT_BRANCH in map(self.llvm.GetInstructionOpcode, ends)

    def verify(self) -> None:
        message = c_void_p()
        broken = self.llvm.VerifyModule(self.ref, _RETURN_STATUS, byref(message))
        text = self.llvm.take_message(message.value)
        if broken:
            self.context.raise_errors(f"invalid IR: {text}")

    def bitcode(self) -> bytes:
        return self.llvm.take_buffer(self.llvm.WriteBitcodeToMemoryBuffer(self.ref))

    def text(self) -> str:
        return self.llvm.take_message(self.llvm.PrintModuleToString(self.ref))

    @property
    def triple(self) -> str:
        return str(self.llvm.GetTarget(self.ref).decode(errors="replace"))

    @property
    def has_debug_information(self) -> bool:
        return bool(self.llvm.GetNamedMetadataNumOperands(self.ref, b"llvm.dbg.cu"))

    def has_flag(self, name: bytes) -> bool:
        return bool(self.llvm.GetModuleFlag(self.ref, name, len(name)))

    def walk(self, kind: str, parent: Ref) -> Iterator[Ref]:
        """The children that LLVMGetFirst<kind> and LLVMGetNext<kind> list."""
        following = getattr(self.llvm, f"GetNext{kind}")
        item = getattr(self.llvm, f"GetFirst{kind}")(parent)
        while item:
            yield item
            item = following(item)

    def functions(self) -> Iterator[Ref]:
        return self.walk("Function", self.ref)

    def definitions(self) -> Iterator[Ref]:
        return (f for f in self.functions() if not self.llvm.IsDeclaration(f))

    def symbols(self) -> Iterator[Ref]:
        for kind in ("Function", "Global", "GlobalAlias", "GlobalIFunc"):
            yield from self.walk(kind, self.ref)

    def instructions(self, function: Ref) -> Iterator[Ref]:
        for block in self.walk("BasicBlock", function):
            yield from self.walk("Instruction", block)

    def users(self, value: Ref) -> Iterator[Ref]:
        return map(self.llvm.GetUser, self.walk("Use", value))

    def function_of(self, instruction: Ref) -> Ref:
        function: Ref = self.llvm.GetBasicBlockParent(self.llvm.GetInstructionParent(instruction))
        return function

    def functions_using(self, constant: Ref) -> Iterator[Ref]:
        """Directly, or through a constant expression."""
        for user in self.users(constant):
            if self.llvm.IsAInstruction(user):
                yield self.function_of(user)
            elif not self.llvm.IsAGlobalValue(user):
                yield from self.functions_using(user)

    def operands(self, value: Ref) -> list[Ref]:
        return [self.llvm.GetOperand(value, i) for i in range(self.llvm.GetNumOperands(value))]

    def raw_name(self, value: Ref) -> bytes:
        length = c_size_t()
        start = self.llvm.GetValueName2(value, byref(length))
        return ctypes.string_at(start, length.value) if start else b""

    def name(self, value: Ref) -> str:
        return self.raw_name(value).decode(errors="replace")

    def section(self, symbol: Ref) -> str:
        return str((self.llvm.GetSection(symbol) or b"").decode(errors="replace"))

    def _attribute_kind(self, name: str) -> int:
        return int(self.llvm.GetEnumAttributeKindForName(name.encode(), len(name)))

    def has_attribute(self, function: Ref, name: str) -> bool:
        kind = self._attribute_kind(name)
        return bool(kind and self.llvm.GetEnumAttributeAtIndex(function, _FUNCTION_INDEX, kind))

    def add_attribute(self, function: Ref, name: str) -> None:
        attribute = self.llvm.CreateEnumAttribute(self.context.ref, self._attribute_kind(name), 0)
        self.llvm.AddAttributeAtIndex(function, _FUNCTION_INDEX, attribute)

    def remove_attribute(self, function: Ref, name: str) -> None:
        self.llvm.RemoveEnumAttributeAtIndex(function, _FUNCTION_INDEX, self._attribute_kind(name))

    def set_string_attribute(self, function: Ref, name: str, value: str) -> None:
        self.llvm.AddTargetDependentFunctionAttr(function, name.encode(), value.encode())

    def string_attributes(self, function: Ref) -> dict[str, str]:
        llvm, length = self.llvm, c_uint()

        def text(start: Ref | None) -> str:
            return ctypes.string_at(start, length.value).decode(errors="replace") if start else ""

        attributes = (c_void_p * llvm.GetAttributeCountAtIndex(function, _FUNCTION_INDEX))()
        llvm.GetAttributesAtIndex(function, _FUNCTION_INDEX, attributes)
        return {
            text(llvm.GetStringAttributeKind(attribute, byref(length))): text(
                llvm.GetStringAttributeValue(attribute, byref(length))
            )
            for attribute in filter(llvm.IsStringAttribute, attributes)
        }

    def string_attribute(self, function: Ref, name: bytes) -> bytes:
        attribute = self.llvm.GetStringAttributeAtIndex(function, _FUNCTION_INDEX, name, len(name))
        if not attribute:
            return b""
        length = c_uint()
        start = self.llvm.GetStringAttributeValue(attribute, byref(length))
        return ctypes.string_at(start, length.value) if start else b""

    def debug_calls(self) -> set[Ref]:
        """The calls of llvm.dbg.*, which LLVM 18 and older keep among the instructions."""
        intrinsics = filter(self.llvm.GetIntrinsicID, self.functions())
        debug = (f for f in intrinsics if self.name(f).startswith("llvm.dbg."))
        return {call for function in debug for call in self.users(function)}
