"""The linked file that `--artifact` names: what of each object it keeps, and how it changed."""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from grace.core.errors import CommandFailed, InputError
from grace.lock import Key
from grace.toolchain.elf import is_elf
from grace.toolchain.image import Image, Sections, read_image
from grace.toolchain.model import Toolchain

_FUNCTIONS_REPORTED = 10


class Artifact(msgspec.Struct, frozen=True):
    """`baseline` and `tuned` are flash: text + data. `ram` is data + bss, before and after.

    `functions` has the bytes, before and after, of those that changed most.
    """

    path: str
    baseline: int
    tuned: int
    ram: tuple[int, int] | None = None
    functions: dict[str, tuple[int, int]] = {}


class Gauge:
    """Making one measures the `untuned` file, unless its link found no room for it."""

    def __init__(
        self, path: str | os.PathLike[str], toolchain: Toolchain, *, is_linked: bool = True
    ) -> None:
        self.path = Path(path)
        self._llvm_size = toolchain.llvm_size
        self.untuned = self.read() if is_linked else None

    def read(self) -> Image:
        try:
            return read_image(self.path.read_bytes(), self._llvm_size)
        except OSError as error:
            raise InputError(f"--artifact {self.path}: {error.strerror}") from None
        except CommandFailed:
            raise InputError(
                f"--artifact {self.path}: not an executable, a library or an object"
            ) from None

    def report(self) -> Artifact | None:
        if not self.untuned:
            return None
        before, after = self.untuned, self.read()
        names = sorted(before.functions.keys() | after.functions.keys())
        sizes = {name: (before.functions[name], after.functions[name]) for name in names}
        changed = sorted(names, key=lambda name: -abs(sizes[name][0] - sizes[name][1]))
        functions = {
            n: sizes[n] for n in changed[:_FUNCTIONS_REPORTED] if sizes[n][0] != sizes[n][1]
        }
        ram = None if before.ram is None or after.ram is None else (before.ram, after.ram)
        return Artifact(str(self.path), before.flash, after.flash, ram, functions)

    def needed(
        self, objects: Mapping[Key, bytes], *, collects: bool
    ) -> dict[Key, frozenset[str] | None]:
        """For each object in the image, the symbols that keep its sections there.

        One that only its own object uses is not among them: inlined, it leaves the image. None
        stands for the whole object, where the image has no symbols to go by. `collects` says
        that a link was seen to use --gc-sections.
        """
        image = self.untuned
        if not image or not image.symbols or not all(map(is_elf, objects.values())):
            return dict.fromkeys(objects)
        parsed = {key: Sections(data) for key, data in objects.items()}
        live = {key: sections.defined.keys() & image.symbols for key, sections in parsed.items()}
        # Of a C++ inline function the image may have another object's copy.
        own = {key: live[key] - s.shared for key, s in parsed.items()}
        claimed = set().union(*(live[key] for key in parsed if own[key]))
        # An object that defines nothing may still hold a constructor or a table.
        inside = {
            key: s
            for key, s in parsed.items()
            if own[key] or live[key] - claimed or not s.defined or s.has_roots
        }
        collects = collects or any(
            live[key] != s.defined.keys() for key, s in inside.items() if live[key]
        )
        imported = image.exported.union(*(sections.undefined for sections in inside.values()))
        return {
            key: frozenset(live[key] - (sections.used_within() - imported))
            if collects and sections.is_split
            else None
            for key, sections in inside.items()
        }
