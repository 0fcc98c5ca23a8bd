"""The sections and symbols of a WebAssembly file, for toolchains that have no `llvm-size`."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

CUSTOM, IMPORT, CODE, DATA = 0, 2, 10, 11
_HEADER_BYTES = 8
_SYMBOL_TABLE = 8
# The kinds of import, and from the tool conventions those of symbol.
_FUNCTION, _TABLE, _MEMORY, _GLOBAL, _TAG = range(5)
_DATA_SYMBOL, _SECTION_SYMBOL = 1, 3
_IMPORT_OF_SYMBOL = {0: _FUNCTION, 2: _GLOBAL, 4: _TAG, 5: _TABLE}
_UNDEFINED, _EXPLICIT_NAME = 0x10, 0x40


class WasmSection(NamedTuple):
    """Only a custom section has a name."""

    kind: int
    name: str
    contents: bytes


class _Reader(io.BytesIO):
    def number(self) -> int:
        value = shift = 0
        while byte := self.read(1):
            value |= (byte[0] & 0x7F) << shift
            shift += 7
            if byte[0] < 0x80:
                break
        return value

    def block(self) -> bytes:
        return self.read(self.number())

    def text(self) -> str:
        return self.block().decode(errors="replace")

    def skip_limits(self) -> None:
        for _ in range(1 + (self.number() & 1)):
            self.number()


def is_wasm(data: bytes) -> bool:
    return data.startswith(b"\0asm\x01\0\0\0")


def _blocks(data: bytes) -> Iterator[tuple[int, _Reader]]:
    reader = _Reader(data)
    while kind := reader.read(1):
        yield kind[0], _Reader(reader.block())


class Wasm:
    def __init__(self, data: bytes) -> None:
        self.sections = [
            WasmSection(kind, "" if kind else block.text(), block.read())
            for kind, block in _blocks(data[_HEADER_BYTES:])
        ]
        self.is_linked = all(section.name != "linking" for section in self.sections)

    def _section(self, kind: int, name: str = "") -> _Reader:
        found = (s.contents for s in self.sections if (s.kind, s.name) == (kind, name))
        return _Reader(next(found, b""))

    @property
    def bodies(self) -> list[bytes]:
        code = self._section(CODE)
        return [code.block() for _ in range(code.number())]

    def _imports(self) -> dict[int, list[str]]:
        names: defaultdict[int, list[str]] = defaultdict(list)
        table = self._section(IMPORT)
        for _ in range(table.number()):
            _, name, kind = table.text(), table.text(), table.number()
            names[kind].append(name)
            for _ in range({_FUNCTION: 1, _TABLE: 1, _MEMORY: 0}.get(kind, 2)):
                table.number()
            if kind in (_TABLE, _MEMORY):
                table.skip_limits()
        return names

    def undefined_symbols(self) -> Iterator[str]:
        imports, linking = self._imports(), self._section(CUSTOM, "linking")
        linking.number()  # its version
        table = dict(_blocks(linking.read())).get(_SYMBOL_TABLE, _Reader())
        for _ in range(table.number()):
            kind, flags = table.number(), table.number()
            is_undefined = flags & _UNDEFINED
            if kind == _DATA_SYMBOL:
                name = table.text()
                for _ in range(0 if is_undefined else 3):  # its segment, offset and size
                    table.number()
            else:
                index = table.number()
                if kind == _SECTION_SYMBOL:
                    continue
                is_named = not is_undefined or flags & _EXPLICIT_NAME
                name = table.text() if is_named else imports[_IMPORT_OF_SYMBOL[kind]][index]
            if is_undefined:
                yield name
