"""Reads other people's sequences: one a line, as old-style flags or as a pipeline."""

import functools
import re
from collections import Counter
from pathlib import Path

from grace.core import catalogue, pipeline
from grace.core.errors import UsageError
from grace.core.files import read_text
from grace.coreset.format import Coreset, CoresetEntry

# A name, with its parameters in angle brackets; one followed by "(" is an adaptor.
_TOKEN = re.compile(r"([^\s,()<>'\"\[\]]+(?:<[^<>]*>)?)(\s*\()?")
_PLUMBING = frozenset({"opt", "verify", "default<o0>", pipeline.NOTHING})


@functools.cache
def _spellings() -> dict[str, str]:
    table = {f"o{level}": f"default<O{level}>" for level in "123sz"}
    for gene in catalogue.genes().values():
        for spelling in (*gene.aliases, *gene.spelled.values()):
            table[spelling.lower()] = gene.name
    # Names come last, since one gene may be spelt as another in some release.
    return table | {name.lstrip("-").lower(): name for name in catalogue.genes()}


def import_sequences(
    path: Path, max_length: int = catalogue.MAX_LENGTH
) -> tuple[Coreset, Counter[str]]:
    """Return the coreset, and the names that were dropped since the catalogue lacks them."""
    entries = []
    dropped: Counter[str] = Counter()
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = re.sub(r"--?passes=", "", line.partition("#")[0].lower())
        names = [name.lstrip("-") for name, adaptor in _TOKEN.findall(text) if not adaptor]
        names = [name for name in names if name and name not in _PLUMBING]
        genes = [_spellings()[name] for name in names if name in _spellings()]
        if names and not genes:
            raise UsageError(f"{path}:{number}: no known pass on this line, only {names[0]!r}")
        if len(genes) > max_length:
            raise UsageError(f"{path}:{number}: {catalogue.too_long(max_length)}")
        dropped.update(name for name in names if name not in _spellings())
        if genes:
            entries.append(CoresetEntry(catalogue.normal(genes)))
    if not entries:
        raise UsageError(f"{path}: holds no pass sequence")
    return Coreset(imported_from=path.name, sequences=entries), dropped
