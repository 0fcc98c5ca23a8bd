"""Whether two objects come from one module and one code generator, with the same settings.

Bitcode does not keep the order of uses, which sways a few functions. So an object that is generated
from a tool's saved module cannot be held to that tool's own byte for byte.
"""

from collections import Counter

from grace.toolchain import elf
from grace.toolchain.elf import Elf, is_elf
from grace.toolchain.wasm import Wasm, is_wasm

_MOST_FUNCTIONS_CHANGED, _MOST_SIZE_CHANGED = 0.25, 0.01
_THUMB_BIT, _ARM = 1, 40


def _functions(data: bytes) -> list[bytes]:
    if is_wasm(data):  # a body holds the numbers of its callees, which follow their order
        return [bytes(len(body)) for body in Wasm(data).bodies]
    file = Elf(data)
    mask = ~(_THUMB_BIT if file.machine == _ARM else 0)
    functions = (s for s in file.symbols if s.kind == elf.FUNCTION and s.section > 0)
    starts = ((file.sections[s.section].start + (s.value & mask), s.size) for s in functions)
    return [data[start : start + size] for start, size in starts]


def _target(data: bytes) -> list[object]:
    if is_wasm(data):
        return [s.contents for s in Wasm(data).sections if s.name == "target_features"]
    file = Elf(data)
    attributes = (file.contents(s) for s in file.sections if s.name.endswith(".attributes"))
    return [file.machine, file.flags, *attributes]


def are_alike(own: bytes, again: bytes) -> bool:
    if not all(map(is_elf, (own, again))) and not all(map(is_wasm, (own, again))):
        return False
    before, after = _functions(own), _functions(again)
    changed = (Counter(before) - Counter(after)).total()
    size, other_size = (sum(map(len, functions)) for functions in (before, after))
    return (
        _target(own) == _target(again)
        and changed <= max(1, _MOST_FUNCTIONS_CHANGED * len(before))
        and abs(size - other_size) <= _MOST_SIZE_CHANGED * size
    )
