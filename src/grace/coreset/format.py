"""The coreset file: sequences of gene names, best first, and how they came about."""

from pathlib import Path
from typing import Annotated

import msgspec

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.errors import UsageError, suggestion
from grace.core.files import read_json, write_json

FORMAT = 1


class CoresetEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """The figures are percentages, over the sequence's cluster or, with none, the whole corpus.

    `added` is what the sequence gains on the whole corpus beyond those before it.
    """

    genes: Genes
    cluster: int | None = None
    avg: float | None = None
    std: float | None = None
    neg_rate: float | None = None
    added: float | None = None


class CorpusRecord(msgspec.Struct, frozen=True):
    sha256: str
    modules: int
    packages: list[str]
    held_out: list[str]
    commands: list[str]


class Training(msgspec.Struct, frozen=True):
    command: str
    seed: int
    llvm: str
    corpus: CorpusRecord
    trials: int
    validation_gain: float | None = None


class Coreset(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    objective: str | None = None
    target: str | None = None
    training: Training | None = None
    imported_from: str | None = None
    sequences: Annotated[list[CoresetEntry], msgspec.Meta(min_length=1)]


def read_coreset(path: Path, max_length: int = catalogue.MAX_LENGTH) -> Coreset:
    coreset = read_json(path, Coreset, "coreset", FORMAT)
    known = catalogue.genes()
    for number, entry in enumerate(coreset.sequences, 1):
        if len(entry.genes) > max_length:
            raise UsageError(f"{path}: sequence {number} is {catalogue.too_long(max_length)}")
        for gene in entry.genes:
            if gene not in known:
                hint = suggestion(gene, known)
                raise UsageError(f"{path}: sequence {number} has the unknown gene {gene!r}{hint}")
    return coreset


def write_coreset(path: Path, coreset: Coreset) -> None:
    write_json(path, coreset)
