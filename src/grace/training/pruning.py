"""Drops every gene that does not pay for itself."""

from collections.abc import Sequence

from grace.core.catalogue import Genes
from grace.search.racing import Fitness


def prune(sequence: Genes, programs: Sequence[int], fitness: Fitness) -> Genes:
    """Scores every single removal in one batch, then takes those that still hold up together."""

    def without(positions: set[int]) -> Genes:
        return tuple(gene for at, gene in enumerate(sequence) if at not in positions)

    singles = [without({at}) for at in range(len(sequence))]
    best, *scores = fitness([sequence, *singles], programs)
    harmless = sorted((at for at, s in enumerate(scores) if s >= best), key=lambda at: -scores[at])
    removed: set[int] = set()
    for at in harmless:
        shorter = without(removed | {at})
        if shorter and (score := fitness([shorter], programs)[0]) >= best:
            best = score
            removed.add(at)
    return without(removed)
