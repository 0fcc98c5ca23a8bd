"""`grace.lock`: the winning recipe of each unit in a build. It is data, and names only genes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from grace.core import catalogue
from grace.core.errors import UsageError
from grace.core.files import nearest, read_json, read_text, write_json
from grace.core.recipe import MASKING_ATTRIBUTES, Recipe

FORMAT = 2
FILE_NAME = "grace.lock"


class Key(NamedTuple):
    """What a unit is known by, in every checkout and build folder."""

    source: str
    target: str
    flags: str

    @classmethod
    def of(cls, name: str, target: str, flags: str) -> "Key":
        return cls(_storable(name), target, _storable(flags))


class LockEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """With no `recipe`, the unit keeps clang's own object. `code` digests the tuned one.

    `kind` stands for a route and an objective: see `Route.lock_kinds`. The costs are bytes, or
    for run time nanoseconds of the whole workload.

    `proven` is the digest of the compiler's settings under which the route was proven. The `pinned`
    functions are not inlined, and the link was seen to have the `borrowed` symbols.
    """

    source: str
    target: str
    flags: str
    llvm: str
    source_sha256: str
    baseline: int
    tuned: int
    code: str = ""
    needs_lowering: bool = False
    recipe: Recipe | None = None
    failed_check: tuple[str, ...] = ()
    kind: str = "size"
    proven: str = ""
    pinned: tuple[str, ...] = ()
    borrowed: tuple[str, ...] = ()

    @property
    def key(self) -> Key:
        return Key(self.source, self.target, self.flags)


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    units: list[LockEntry]


def locate(source: Path) -> Path | None:
    if named := os.environ.get("GRACE_LOCK"):
        return Path(named).absolute()
    return nearest(FILE_NAME, source.resolve().parent)


def _storable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")


def read_lock(path: Path) -> dict[Key, LockEntry]:
    try:
        lock = read_json(path, Lock, "lock file", FORMAT)
    except UsageError:
        if re.search(r"^<{7} ", read_text(path), re.MULTILINE):
            raise UsageError(f"{path}: holds merge-conflict marks; take either side") from None
        raise
    return {entry.key: entry for entry in lock.units}


def check_recipe(path: Path, entry: LockEntry, max_length: int = catalogue.MAX_LENGTH) -> None:
    """Refuse anything that is not a sound gene, or that could smuggle a flag into `opt`."""
    if not (recipe := entry.recipe):
        return
    known = catalogue.genes()
    tails = [gene for tail in recipe.tails for gene in tail.genes]
    own_tails = [tail.split() for tail in {*recipe.functions.values()}]
    longest = max(map(len, own_tails), default=0)
    if len(recipe.genes) + len(tails) + len(recipe.tails) + longest > max_length:
        raise UsageError(f"{path}: {entry.source}: its recipe is {catalogue.too_long(max_length)}")
    for gene in dict.fromkeys(recipe.all_genes):
        is_sound = gene in known and known[gene].tier != "unsound"
        if not is_sound or (known[gene].is_attribute and gene in recipe.genes):
            raise UsageError(f"{path}: {entry.source}: {gene!r} is not an allowed gene")
    is_mixed = recipe.tails and recipe.needs_library
    if is_mixed or not all(known[gene].suits_a_tail for tail in own_tails for gene in tail):
        raise UsageError(f"{path}: {entry.source}: its per-function choice is damaged")
    if any(":" in name for name in entry.pinned):
        raise UsageError(f"{path}: {entry.source}: its pinned functions are damaged")
    functions = [item for tail in recipe.tails for item in tail.functions.items()]
    if not all(known[gene].is_function_local for gene in tails) or any(
        ":" in name or not set(attributes.split()) <= set(MASKING_ATTRIBUTES)
        for name, attributes in functions
    ):
        raise UsageError(f"{path}: {entry.source}: its per-function choice is damaged")


def write_lock(path: Path, entries: Iterable[LockEntry]) -> None:
    write_json(path, Lock(units=sorted(entries, key=lambda entry: entry.key)))
