"""The coreset file: sequences of gene names, best first, and how they came about."""

from pathlib import Path
from typing import Annotated

import msgspec

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.errors import UsageError, suggestion
from grace.core.files import read_json, write_json
from grace.core.yields import Yield
from grace.coreset.picker import Picker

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


class Milestone(msgspec.Struct, frozen=True):
    """A coreset after that many trials in all. Its `cost` is in runs of default<Oz>."""

    trials: int
    validation_gain: float | None
    cost: float


class Guide(msgspec.Struct, frozen=True, kw_only=True):
    """What the stages after the coreset start from, under `size`.

    Every function tries the `tails` in their order, and `added` is what each gains on top of those
    before it. The `options` are best first, and `yields` has each stage's by its name.
    """

    training: Training | None = None
    tails: list[CoresetEntry] = []
    options: Genes = ()
    yields: dict[str, Yield] = {}


class Coreset(msgspec.Struct, frozen=True, kw_only=True):
    """On an LTO link, the options and yields of the `link_guide` replace those of the `guide`.

    An improved coreset lists the `earlier` runs that led to it, oldest first. Its `curve` has a
    point for its start on this corpus and one for each round.
    """

    format: int = FORMAT
    objective: str | None = None
    target: str | None = None
    training: Training | None = None
    imported_from: str | None = None
    sequences: Annotated[list[CoresetEntry], msgspec.Meta(min_length=1)]
    guide: Guide | None = None
    picker_training: Training | None = None
    picker: Picker | None = None
    link_guide: Guide | None = None
    earlier: list[Training] = []
    curve: list[Milestone] = []

    @property
    def bare_sequences(self) -> list[Genes]:
        """The sequences without their figures."""
        return [entry.genes for entry in self.sequences]


def read_coreset(path: Path, max_length: int = catalogue.MAX_LENGTH) -> Coreset:
    coreset = read_json(path, Coreset, "coreset", FORMAT)
    guide, known = coreset.guide or Guide(), catalogue.genes()
    lists = {f"sequence {n}": entry.genes for n, entry in enumerate(coreset.sequences, 1)}
    lists |= {f"tail {n}": entry.genes for n, entry in enumerate(guide.tails, 1)}
    options = (*guide.options, *(coreset.link_guide or Guide()).options)
    for name, genes in (*lists.items(), ("the guide", options)):
        if len(genes) > max_length and name in lists:
            raise UsageError(f"{path}: {name} is {catalogue.too_long(max_length)}")
        for gene in genes:
            if gene not in known:
                hint = suggestion(gene, known)
                raise UsageError(f"{path}: {name} has the unknown gene {gene!r}{hint}")
    if coreset.picker and not coreset.picker.fits(len(coreset.sequences)):
        raise UsageError(f"{path}: its picker does not fit its sequences; delete that, or train it")
    return coreset


def write_coreset(path: Path, coreset: Coreset) -> None:
    write_json(path, coreset)
