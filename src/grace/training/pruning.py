"""Drops every gene that does not pay for itself."""

from collections.abc import Sequence

from grace.core.catalogue import Genes
from grace.search.racing import Fitness


def prune(sequence: Genes, programs: Sequence[int], fitness: Fitness, spared: int = 0) -> Genes:
    """Scores every single removal in one batch, then takes those that still hold up together.

    The first `spared` genes stay.
    """

    def without(positions: set[int]) -> Genes:
        return tuple(gene for at, gene in enumerate(sequence) if at not in positions)

    positions = range(spared, len(sequence))
    best, *scores = fitness([sequence, *(without({at}) for at in positions)], programs)
    ranking = sorted(zip(positions, scores, strict=True), key=lambda item: -item[1])
    removed: set[int] = set()
    for at in [at for at, score in ranking if score >= best]:
        shorter = without(removed | {at})
        if shorter and (score := fitness([shorter], programs)[0]) >= best:
            best = score
            removed.add(at)
    return without(removed)
