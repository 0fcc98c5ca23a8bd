"""Successive halving: try many candidates on a few programs, and only the best on many."""

import math
from collections.abc import Callable, Sequence

from grace.core.catalogue import Genes

# Scores each sequence on the programs with these indices. Higher is better.
Fitness = Callable[[Sequence[Genes], Sequence[int]], Sequence[float]]
_THINNING = 3


def ranked(sequences: Sequence[Genes], programs: Sequence[int], fitness: Fitness) -> list[Genes]:
    """Best first; of equals, the one that was given first."""
    scores = dict(zip(sequences, fitness(sequences, programs), strict=True))
    return sorted(scores, key=lambda sequence: -scores[sequence])


def race(
    holders: Sequence[Genes],
    challengers: Sequence[Genes],
    programs: Sequence[int],
    fitness: Fitness,
    *,
    keep: int,
    first_round: int | None,
) -> list[Genes]:
    """The best `keep` on all `programs`. With no `first_round`, nobody drops out early.

    `holders` go straight to the final, so a small sample's bad luck cannot unseat them.
    """
    size = first_round or len(programs)
    finalists = max(2, keep - len(holders))
    while size < len(programs) and len(challengers) > finalists:
        survivors = max(finalists, math.ceil(len(challengers) / _THINNING))
        challengers = ranked(challengers, programs[:size], fitness)[:survivors]
        size *= _THINNING
    return ranked([*holders, *challengers], programs, fitness)[:keep]
