"""Drafts: objects of a large unit in which a candidate has rebuilt only the hot functions.

A draft is timed, and never ships. Its hot functions are cut out of the module once the stem has
run, and get the candidate's tails and code generator's options. All the rest is generated once.
"""

import logging
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from grace.building.builder import Builder
from grace.building.unit import Unit
from grace.core.commands import execute
from grace.core.errors import CommandFailed, ToolchainError
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.ir.text import Text

_AS_IT_IS = Recipe(())

log = logging.getLogger(__name__)


class Drafts:
    """Threads may build different recipes. One that a tool refuses raises CommandFailed."""

    def __init__(self, unit: Unit, hot_functions: Sequence[str]) -> None:
        self._unit = unit
        self._hot_functions = hot_functions
        self._cuts: dict[Recipe, _Cut | None] = {}
        self._cutting = threading.Lock()

    def cut(self, stem: Recipe) -> Path | None:
        """The draft of a stem alone. None if the toolchain cannot cut what that leaves."""
        with self._cutting:
            if stem not in self._cuts:
                try:
                    self._cuts[stem] = _Cut(self._unit, stem, self._hot_functions)
                except (CommandFailed, ToolchainError) as error:
                    log.debug("%s: its hot functions are not cut out: %s", self._unit.name, error)
                    self._cuts[stem] = None
        return cut.unchanged if (cut := self._cuts[stem]) else None

    def prepare(self, recipe: Recipe) -> bool:
        """False where it has to be built whole.

        Cutting takes as long as that, so it waits for a recipe with tails, which come by the dozen.
        """
        if recipe.functions:
            self.cut(recipe.stem)
        return bool(self._cuts.get(recipe.stem))

    def file(self, recipe: Recipe, stop: Stop = NEVER) -> Path:
        """The recipe must be prepared."""
        cut = self._cuts[recipe.stem]
        assert cut
        return cut.file(Recipe(recipe.codegen_options, functions=recipe.functions), stop)


class _Cut:
    """The module as one stem leaves it, in two parts."""

    def __init__(self, unit: Unit, stem: Recipe, hot_functions: Sequence[str]) -> None:
        whole, self._tool = unit.builder.file(stem, ".bc"), unit.route.toolchain.tool
        self._folder = Path(tempfile.mkdtemp(dir=whole.parent))
        self._joined: set[Path] = set()
        self._globals = self._folder / "globals"
        listing = ("--extern-only", "--defined-only", "--format=just-symbols")
        self._globals.write_bytes(execute([self._tool("llvm-nm"), *listing, str(whole)]).stdout)
        named = self._folder / "named.ll"  # the parts find each other's symbols by name
        naming = ("-S", "-strip-debug", "-passes=name-anon-globals")
        execute([self._tool("opt"), *naming, str(whole), "-o", str(named)])
        chosen = _choosing(Text(named.read_text(errors="replace")), hot_functions)
        self._hot = self._part(unit, "hot", [*chosen, str(named)])
        self._rest = self._part(unit, "rest", ["--delete", *chosen, str(named)]).file(_AS_IT_IS)
        self.unchanged = self.file(_AS_IT_IS, NEVER)

    def _part(self, unit: Unit, name: str, extracting: list[str]) -> Builder:
        (folder := self._folder / name).mkdir()
        module = str(folder / "part.bc")
        execute([self._tool("llvm-extract"), *extracting, "-o", module])
        # A new route has no intent, and so does not read the profile into the module again.
        builder = Builder(unit.route.with_flags(()), folder, module, needs_lowering=False)
        builder.mandate = unit.builder.mandate
        return builder

    def file(self, change: Recipe, stop: Stop) -> Path:
        hot = self._hot.file(change, ".o", stop)
        if (path := self._folder / hot.name) not in self._joined:
            execute([self._tool("ld.lld"), "-r", str(hot), str(self._rest), "-o", str(path)])
            # Cutting has made every static symbol global, where it could clash with another unit's.
            keeping = f"--keep-global-symbols={self._globals}"
            execute([self._tool("llvm-objcopy"), keeping, str(path)])
            self._joined.add(path)
        return path


def _choosing(module: Text, functions: Sequence[str]) -> list[str]:
    """The flags by which llvm-extract takes those of the functions that a stem has left.

    The table of a computed goto cannot lie in another module than its function.
    """
    left = sorted(module.functions().keys() & {*functions})
    tables = (table for table, function in module.label_tables().items() if function in left)
    return [*(f"--func={name}" for name in left), *(f"--glob={name}" for name in tables)]
