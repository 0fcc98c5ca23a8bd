"""What a target triple says of the files that are built for it."""

import re

_NOT_ELF = re.compile(r"^wasm|-(apple|darwin|windows|uefi|aix)")
_BARE_METAL = re.compile(r".*-(none|elf|eabi(hf)?)(-.*)?|(avr|msp430)(-.*)?")
_THUMB1 = re.compile(r"thumb(eb)?(v[45]|v6(?!t2)|v8m\.base)")


def gives_elf(triple: str) -> bool:
    return not _NOT_ELF.search(triple)


def is_bare_metal(triple: str) -> bool:
    return bool(_BARE_METAL.fullmatch(triple)) and "linux" not in triple


def is_thumb1(triple: str) -> bool:
    """Whether the code is Thumb for a core that lacks Thumb-2, such as a Cortex-M0 or M23."""
    return bool(_THUMB1.match(triple))


def may_outline(triple: str) -> bool:
    """Whether LLVM may run its machine outliner unasked, on functions that are built for -Oz."""
    return triple.startswith(("thumb", "arm", "aarch64", "riscv"))
