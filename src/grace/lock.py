"""`grace.lock`: the winning recipe of each unit in a build. It is data, and names only genes."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from grace.config import nearest
from grace.core import arguments, catalogue
from grace.core.errors import UsageError
from grace.core.files import read_json, read_text, write_json
from grace.core.recipe import MASKING_ATTRIBUTES, Recipe

FORMAT = 1
FILE_NAME = "grace.lock"
# Flags that name this machine's folders, or only shape diagnostics.
_NOT_IN_KEY = re.compile(
    r"-(I|F|B|L|isystem|iquote|idirafter|isysroot|resource-dir|-sysroot|-gcc-).*"
    r"|-f(debug|file|macro|coverage)-(prefix-map|compilation-dir).*|-frandom-seed=.*"
    r"|-W(?![ap],).*|-w|-pipe|-v|-pedantic.*|-Qunused-arguments|--?target.*"
    r"|-f(no-)?(color-diagnostics|diagnostics-.*|message-length=.*|ansi-escape-codes)"
)
_ABSOLUTE_PATH = re.compile(r"(?<=[=\"' ])/[^\"']*")
Kind = Literal["size", "runtime", "prelink", "link"]


class Key(NamedTuple):
    source: str
    target: str
    flags: str


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """With no `recipe`, the unit keeps clang's own object. `code` digests the tuned one.

    The costs are bytes, or under the `kind` "runtime" nanoseconds of the whole workload. A "link"
    is named after its image. A "prelink" is an -flto compile that leaves its passes to the link.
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
    kind: Kind = "size"

    @property
    def key(self) -> Key:
        return Key(self.source, self.target, self.flags)


class Lock(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    units: list[Entry]


def locate(source: Path) -> Path | None:
    if named := os.environ.get("GRACE_LOCK"):
        return Path(named).absolute()
    return nearest(FILE_NAME, source.resolve().parent)


def key_of(lock: Path, source: Path, target: str, flags: Sequence[str]) -> Key:
    """The same in every checkout and build folder."""
    options = (o for o in arguments.options(flags) if not _NOT_IN_KEY.fullmatch(o[0]))
    joined = ("".join(o) if o[0] in ("-D", "-U") else " ".join(o) for o in options)
    relative = os.path.relpath(source.resolve(), lock.parent.resolve())
    normalised = " ".join(_ABSOLUTE_PATH.sub("<path>", flag) for flag in joined)
    return Key(_storable(relative), target, _storable(normalised))


def link_key(image: str, target: str, words: Sequence[str]) -> Key:
    """An image may be linked in any build folder, from inputs of any name."""
    shaping = (
        w for w in words if re.fullmatch(r"-(O.*|m\w+=.*|mthumb|static.*|shared|(no-)?pie)", w)
    )
    return Key(_storable(Path(image).name), target, _storable(" ".join(["link", *shaping])))


def _storable(text: str) -> str:
    return os.fsencode(text).decode(errors="backslashreplace")


def source_digest(source: Path) -> str:
    """Line ends are left out, since a checkout may change them."""
    return hashlib.sha256(source.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def read_lock(path: Path) -> dict[Key, Entry]:
    try:
        lock = read_json(path, Lock, "lock file", FORMAT)
    except UsageError:
        if re.search(r"^<{7} ", read_text(path), re.MULTILINE):
            raise UsageError(f"{path}: holds merge-conflict marks; take either side") from None
        raise
    return {entry.key: entry for entry in lock.units}


def check_recipe(path: Path, entry: Entry, max_length: int = catalogue.MAX_LENGTH) -> None:
    """Refuse anything that is not a sound gene, or that could smuggle a flag into `opt`."""
    if not (recipe := entry.recipe):
        return
    known = catalogue.genes()
    tails = [gene for tail in recipe.tails for gene in tail.genes]
    if len(recipe.genes) + len(tails) + len(recipe.tails) > max_length:
        raise UsageError(f"{path}: {entry.source}: its recipe is {catalogue.too_long(max_length)}")
    for gene in (*recipe.genes, *tails):
        if gene not in known or known[gene].tier == "unsound":
            raise UsageError(f"{path}: {entry.source}: {gene!r} is not an allowed gene")
    functions = [item for tail in recipe.tails for item in tail.functions.items()]
    if not all(known[gene].is_function_local for gene in tails) or any(
        ":" in name or not set(attributes.split()) <= set(MASKING_ATTRIBUTES)
        for name, attributes in functions
    ):
        raise UsageError(f"{path}: {entry.source}: its per-function choice is damaged")


def write_lock(path: Path, entries: Iterable[Entry]) -> None:
    write_json(path, Lock(units=sorted(entries, key=lambda entry: entry.key)))
