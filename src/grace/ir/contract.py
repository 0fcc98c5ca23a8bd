"""What a tuned module owes the rest of the program. A candidate that breaks it has no cost."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from grace.llvm.door import Ref
from grace.llvm.module import Module, Rejected

# LLVMLinkage values. Link-once symbols may go, since every user of one has its own copy.
_AVAILABLE_EXTERNALLY = 1
_EXPORTED = frozenset({0, 5, 6, 14})  # external, weak, weak_odr, common
_INTERNAL, _PRIVATE = 8, 9
# These take no object size, so there is no check in them for a pass to lose.
_UNSIZED = frozenset(
    f"__{name}_chk"
    for name in (
        *(f"{v}{kind}printf" for v in ("", "v") for kind in ("", "f", "d", "w", "fw", "as")),
        *("syslog", "vsyslog", "longjmp", "fdelt"),
    )
)


def exports(module: Module) -> frozenset[str]:
    llvm = module.llvm
    defined = (s for s in module.symbols() if not llvm.IsDeclaration(s))
    names = (module.name(s) for s in defined if llvm.GetLinkage(s) in _EXPORTED)
    return frozenset(filter(None, names))


def imports(module: Module) -> frozenset[str]:
    """The symbols that the module uses and something else must define."""
    llvm = module.llvm
    return frozenset(
        name
        for s in module.symbols()
        if llvm.GetFirstUse(s)
        and (llvm.IsDeclaration(s) or llvm.GetLinkage(s) == _AVAILABLE_EXTERNALLY)
        and not (name := module.name(s)).startswith("llvm.")
    )


def internalise_all_but(module: Module, needed: Collection[str]) -> None:
    llvm = module.llvm
    for symbol in module.symbols():
        is_exported = not llvm.IsDeclaration(symbol) and llvm.GetLinkage(symbol) in _EXPORTED
        if is_exported and module.name(symbol) not in needed:
            llvm.SetLinkage(symbol, _INTERNAL)


def generate_all_but(module: Module, functions: Collection[str]) -> None:
    for function in module.definitions():
        if module.name(function) in functions:
            module.llvm.SetLinkage(function, _AVAILABLE_EXTERNALLY)
            module.llvm.SetComdat(function, None)


def is_local(module: Module, symbol: Ref) -> bool:
    return module.llvm.GetLinkage(symbol) in (_INTERNAL, _PRIVATE)


def checks_a_size(name: str) -> bool:
    return name.endswith("_chk") and name not in _UNSIZED


def _fortified(module: Module) -> dict[Ref, str]:
    names = ((f, module.name(f)) for f in module.functions() if module.llvm.IsDeclaration(f))
    return {f: name for f, name in names if checks_a_size(name)}


def is_fortified(module: Module) -> bool:
    return bool(_fortified(module))


def live_checks(module: Module) -> Counter[str]:
    """Calls of _FORTIFY_SOURCE functions whose object size is known, and so will be checked."""
    llvm = module.llvm

    def is_unknown_size(value: Ref) -> bool:
        if llvm.IsAConstantInt(value):
            return bool(value == llvm.ConstInt(llvm.TypeOf(value), -1, True))
        called = llvm.IsACallInst(value) and llvm.GetCalledValue(value)
        return bool(called) and module.name(called).startswith("llvm.objectsize")

    return Counter(
        name
        for function, name in _fortified(module).items()
        for call in module.users(function)
        if llvm.IsAInstruction(call) and not any(map(is_unknown_size, module.operands(call)))
    )


class Surface(Protocol):
    """What the rest of the program sees of a module, be it parsed or text."""

    def exports(self) -> frozenset[str]: ...
    def imports(self) -> frozenset[str]: ...
    def live_checks(self) -> Counter[str]: ...


class _Parsed(NamedTuple):
    module: Module

    def exports(self) -> frozenset[str]:
        return exports(self.module)

    def imports(self) -> frozenset[str]:
        return imports(self.module)

    def live_checks(self) -> Counter[str]:
        return live_checks(self.module)


@dataclass(frozen=True)
class Contract:
    exports: frozenset[str]
    checks: Counter[str]
    vanished_imports: frozenset[str]

    @classmethod
    def of(cls, original: Module, reference: Module | None, *, links: bool) -> "Contract":
        return cls.between(
            _Parsed(original), _Parsed(reference) if reference else None, links=links
        )

    @classmethod
    def between(cls, original: Surface, reference: Surface | None, *, links: bool) -> "Contract":
        """`reference` is the module after -Oz or -O3, the standard for checks and imports.

        Programs rely on it removing references that nothing defines, such as a C99 `inline`
        function or a call under `if (0)`. The C++ library does define its own.
        """
        if reference is None:
            return cls(original.exports(), Counter(), frozenset())
        vanished = original.imports() - reference.imports() if links else frozenset()
        unsafe = frozenset(n for n in vanished if not n.startswith(("_ZNS", "_ZNKS", "_ZSt")))
        return cls(original.exports(), reference.live_checks(), unsafe)

    def enforce(self, module: Module) -> None:
        module.verify()
        self.enforce_on(_Parsed(module))

    def enforce_on(self, surface: Surface) -> None:
        if lost := self.exports - surface.exports():
            raise Rejected(f"loses the symbol {min(lost)}")
        if self.checks and (unchecked := self.checks - surface.live_checks()):
            raise Rejected(f"loses a call of {min(unchecked)}")
        if self.vanished_imports and (needed := self.vanished_imports & surface.imports()):
            raise Rejected(f"needs {min(needed)}, which the standard pipeline does not")
