"""What a target triple says of the files that are built for it."""

import re

_NOT_ELF = re.compile(r"^wasm|-(apple|darwin|windows|uefi|aix)")
_BARE_METAL = re.compile(r".*-(none|elf|eabi(hf)?)(-.*)?|(avr|msp430)(-.*)?")


def gives_elf(triple: str) -> bool:
    return not _NOT_ELF.search(triple)


def is_bare_metal(triple: str) -> bool:
    return bool(_BARE_METAL.fullmatch(triple)) and "linux" not in triple
