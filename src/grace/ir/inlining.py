"""Which callees a recipe may decide the inlining of, and how a decision is put to LLVM."""

import functools
from collections.abc import Iterator, Mapping

from grace.llvm.door import Ref
from grace.llvm.module import Module

# LLVMLinkage values of a definition that no other can replace, and that is sure to be emitted.
_FINAL = frozenset({0, 3, 6, 8, 9})  # external, linkonce_odr, weak_odr, internal, private
# The source has decided, or the function's frame is not an ordinary one.
_SETTLING = ("alwaysinline", "noinline", "optnone", "naked", "returns_twice", "presplitcoroutine")
_HANDLER_MARKS = frozenset(
    ("interrupt", "signal", "cmse_nonsecure_entry", "no_caller_saved_registers")
)
_PLACING = "implicit-section-name"
_X86_INTERRUPT = 83
# `alwaysinline` skips the inliner's own test of whether two functions suit each other. In its
# place they must agree in these attributes, and in every string attribute but the idle ones.
_SHARED = (
    *("strictfp", "null_pointer_is_valid", "noimplicitfloat", "speculative_load_hardening"),
    *("ssp", "sspstrong", "sspreq", "safestack", "shadowcallstack", "noredzone", "optnone"),
    *("sanitize_address", "sanitize_thread", "sanitize_memory", "sanitize_hwaddress", "naked"),
)
_IDLE = frozenset(("min-legal-vector-width", "alloc-family"))


class Callees:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._character = functools.cache(self._character_of)

    def _character_of(self, function: Ref) -> frozenset[object] | None:
        """None for one that inlining must neither enter nor leave."""
        module = self._module
        strings = module.string_attributes(function)
        is_handler = module.llvm.GetFunctionCallConv(function) == _X86_INTERRUPT
        if module.section(function) or _PLACING in strings:
            return None
        if is_handler or _HANDLER_MARKS & strings.keys():
            return None
        held = (name for name in _SHARED if module.has_attribute(function, name))
        return frozenset((*held, *(item for item in strings.items() if item[0] not in _IDLE)))

    def _callers(self, callee: Ref) -> Iterator[Ref]:
        module, llvm = self._module, self._module.llvm
        for user in module.users(callee):
            is_call = llvm.IsACallInst(user) or llvm.IsAInvokeInst(user)
            if is_call and llvm.GetCalledValue(user) == callee:
                yield module.function_of(user)

    def is_open(self, callee: Ref) -> bool:
        """Whether it may be inlined at all its calls, and may be at none."""
        module = self._module
        return (
            module.llvm.GetLinkage(callee) in _FINAL
            and not any(module.has_attribute(callee, name) for name in _SETTLING)
            and (character := self._character(callee)) is not None
            and all(self._character(caller) == character for caller in self._callers(callee))
        )


def decide(module: Module, inlining: Mapping[str, bool]) -> None:
    """A decision on a callee that is gone, or is no longer open, is passed over."""
    callees = Callees(module)
    named = ((function, module.name(function)) for function in module.definitions())
    for function, name in [(f, name) for f, name in named if name in inlining]:
        if callees.is_open(function):
            force(module, function, is_inlined=inlining[name])


def force(module: Module, function: Ref, *, is_inlined: bool) -> None:
    module.remove_attribute(function, "noinline" if is_inlined else "alwaysinline")
    module.add_attribute(function, "alwaysinline" if is_inlined else "noinline")
