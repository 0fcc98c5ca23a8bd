"""Which sections a module's source asks for, by an attribute or by `#pragma clang section`."""

import re
from collections.abc import Iterable

from grace.core.queries import Placement
from grace.ir.text import Text
from grace.llvm.module import Module

_PRAGMA = "implicit-section-name"  # until LLVM 19
_SETTLED = ("alwaysinline", "noinline")
# clang itself puts these in a section, merely to keep start-up code together.
_INITIALISERS = ("_GLOBAL__", "__cxx_global_", "__dtor_", "__tls_init")
_METADATA = "llvm.metadata"


def _placement(functions: Iterable[tuple[str, str, bool]], others: Iterable[str]) -> Placement:
    placed = [row for row in functions if row[1] and not row[0].startswith(_INITIALISERS)]
    sections = {*others, *(section for _, section, _ in placed)} - {"", _METADATA}
    return Placement(tuple(sorted(sections)), {name: is_free for name, _, is_free in placed})


def placement_of(module: Module) -> Placement:
    functions = (
        (
            module.name(f),
            module.section(f)
            or module.string_attribute(f, _PRAGMA.encode()).decode(errors="replace"),
            not any(module.has_attribute(f, attribute) for attribute in _SETTLED),
        )
        for f in module.definitions()
    )
    return _placement(functions, map(module.section, module.walk("Global", module.ref)))


def placement_in(text: Text) -> Placement:
    def pragma(attributes: Iterable[str]) -> str:
        return next((a.split('"')[3] for a in attributes if a.startswith(f'"{_PRAGMA}"=')), "")

    functions = (
        (name, f.section or pragma(f.attributes), f.attributes.isdisjoint(_SETTLED))
        for name, f in text.functions().items()
    )
    return _placement(functions, re.findall(r'^@.*, section "([^"]*)"', text.text, re.MULTILINE))
