"""`grace.lock`: the winning recipe of each unit in a build. It is data, and names only genes."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from grace.core import catalogue, places
from grace.core.errors import UsageError
from grace.core.files import read_json, read_text, write_json
from grace.core.recipe import MASKING_ATTRIBUTES, Recipe

FORMAT = 2
FILE_NAME = places.LOCK_NAME
UNRECORDED = "?"


class Key(NamedTuple):
    """What a unit is known by, in every checkout. For `folders`, see `Route.folders`."""

    source: str
    target: str
    flags: str
    folders: str

    @classmethod
    def of(cls, *parts: str) -> "Key":
        return cls(*(os.fsencode(part).decode(errors="backslashreplace") for part in parts))


class LockEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """With no `recipe` or `profile` the unit keeps clang's own object. `code` digests a tuned one.

    `kind` stands for a route and an objective: see `Route.lock_kinds`. The costs are bytes, or
    for run time nanoseconds of the whole workload.

    `proven` is the digest of the compiler's settings under which the route was proven. The `pinned`
    functions are not inlined, and the link was seen to have the `borrowed` symbols. The costs leave
    out what only the `unneeded` symbols reach. A `sealed` module includes no file in its assembly.

    `searched` digests the settings of its search. An LTO compile names the `link` that is tuned.
    Only in the file does an entry stand `also` for other flags and folders.

    `profile` digests the profile that it is built with, which has no counts for `unprofiled` of
    its functions. clang reads it under LLVM's `profile_options`, which are genes.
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
    folders: str = UNRECORDED
    unneeded: tuple[str, ...] | None = None
    sealed: bool = False
    searched: str = ""
    link: str = ""
    also: tuple[tuple[str, str], ...] = ()
    profile: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]*\Z", max_length=64)] = ""
    unprofiled: int = 0
    profile_options: tuple[str, ...] = ()

    @property
    def is_tuned(self) -> bool:
        return bool(self.recipe or self.profile)

    @property
    def key(self) -> Key:
        return Key(self.source, self.target, self.flags, self.folders)

    def under(self, key: Key) -> "LockEntry":
        return msgspec.structs.replace(self, **key._asdict())


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    units: list[LockEntry]


def locate(source: Path) -> Path | None:
    return next(map(Path, places.lock_files(str(source))), None)


def profile_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def profile_path(lock: Path, digest: str) -> Path:
    """The digest is in the name, since each configuration in a lock file has its own profile."""
    return lock.with_name(f"{lock.stem}-{digest}.profdata")


def read_lock(path: Path) -> dict[Key, LockEntry]:
    try:
        lock = read_json(path, Lock, "lock file", FORMAT)
    except UsageError:
        if re.search(r"^<{7} ", read_text(path), re.MULTILINE):
            raise UsageError(f"{path}: holds merge-conflict marks; take either side") from None
        raise
    entries = {}
    for stored in lock.units:
        entry = entries[stored.key] = (
            msgspec.structs.replace(stored, also=()) if stored.also else stored
        )
        for key in (Key(entry.source, entry.target, *setting) for setting in stored.also):
            entries[key] = entry.under(key)
    return entries


def check_profile_options(path: Path, entry: LockEntry) -> None:
    """Refuse whatever could smuggle a flag into clang."""
    for name in entry.profile_options:
        if not ((gene := catalogue.genes().get(name)) and gene.is_option and gene.tier == "stable"):
            raise UsageError(f"{path}: {entry.source}: {name!r} is not an allowed option")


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
        if not is_sound or (known[gene].is_edit and gene in recipe.genes):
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
    """Entries that differ only in their flags and folders are written as one."""
    alike: dict[bytes, list[LockEntry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.key):
        rest = msgspec.structs.replace(entry, flags="", folders="")
        alike.setdefault(msgspec.json.encode(rest), []).append(entry)
    units = [
        msgspec.structs.replace(first, also=tuple((e.flags, e.folders) for e in others))
        for first, *others in alike.values()
    ]
    write_json(path, Lock(units=units))
