"""Turns the symbols of C++ and Rust into the names that their authors wrote."""

import re
from collections.abc import Sequence

from grace.core.commands import tool_output
from grace.core.errors import CommandFailed, ToolchainError
from grace.toolchain import discovery

_MANGLED = re.compile(r"_?_[ZR]\S+")
# Rust's older scheme borrows C++'s, with a hash at the end and escapes for punctuation.
_RUST_HASH = re.compile(r"::h[0-9a-f]{16}\b")
_RUST_ESCAPES = {
    "SP": "@",
    "BP": "*",
    "RF": "&",
    "LT": "<",
    "GT": ">",
    "LP": "(",
    "RP": ")",
    "C": ",",
}


def demangled(symbols: Sequence[str], llvm: str | None) -> dict[str, str]:
    """Each symbol's readable name. With no llvm-cxxfilt to be found, they stay as they are."""
    names = {symbol: symbol for symbol in symbols}
    if mangled := list(filter(_MANGLED.fullmatch, symbols)):
        try:
            tool = discovery.select(llvm, ("llvm-cxxfilt",), download=False).tool("llvm-cxxfilt")
            # Mach-O puts one more underscore before every name.
            words = (symbol[symbol.startswith("__") :] for symbol in mangled)
            printed, _ = tool_output([tool, "--no-strip-underscore", *words])
        except (ToolchainError, CommandFailed):
            return names
        names |= zip(mangled, map(_without_rust_escapes, printed.splitlines()), strict=False)
    return names


def _without_rust_escapes(name: str) -> str:
    if not _RUST_HASH.search(name):
        return name
    name = re.sub(r"(^|::)_\$", r"\1$", _RUST_HASH.sub("", name)).replace("..", "::")
    return re.sub(
        r"\$(?:u([0-9a-f]{1,5})|([A-Z]+))\$",
        lambda found: chr(int(found[1], 16)) if found[1] else _RUST_ESCAPES.get(found[2], found[0]),
        name,
    )
