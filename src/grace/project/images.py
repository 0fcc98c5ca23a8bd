"""The images that a build links, as they were untuned."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from grace.core.outline import Breach
from grace.toolchain import elf
from grace.toolchain.elf import Elf, is_elf
from grace.toolchain.linkages import has_merged_code, image_linkage, symbols_at_hand


def _read(path: Path) -> Elf | None:
    data = path.read_bytes() if path.is_file() else b""
    return Elf(data) if is_elf(data) else None


class Images:
    """`supplied` are the symbols that every image has from a library already.

    One that the build's `objects` define is not among them: a new call of it might be its own.
    """

    def __init__(self, paths: Iterable[Path], objects: Iterable[Path]) -> None:
        self._linkages = {}
        at_hand = []
        for path in paths:
            if (image := _read(path)) and image.is_linked:
                self._linkages[path] = {
                    by: image_linkage(image, by_file=by) for by in (True, False)
                }
                at_hand.append(symbols_at_hand(image))
        symbols = (s for file in map(_read, objects) if file for s in file.symbols)
        own = {symbol.name for symbol in symbols if symbol.section != elf.UNDEFINED}
        self.supplied = frozenset(set.intersection(*at_hand) - own if at_hand else ())

    def breaches(self) -> Iterator[Breach]:
        """How the images that stand now depart from the untuned ones."""
        for path, untuned in self._linkages.items():
            if image := _read(path):
                by_file = not has_merged_code(image)
                yield from untuned[by_file].breaches(image_linkage(image, by_file=by_file))
