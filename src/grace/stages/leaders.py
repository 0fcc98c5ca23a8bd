"""Breeds from the leaders of a race, where costs are timings and a small lead may be luck."""

import itertools
from collections.abc import Sequence

from grace.core.catalogue import Genes, normal
from grace.core.recipe import Recipe
from grace.search.genetic import Breeder
from grace.stages.stage import Stage

_BROOD = 16
_GENERATIONS = 3
_PATIENCE = 8
_PROGRESS = 0.98


class BreedLeaders(Stage):
    def suits(self) -> bool:
        return self.strategy.objective.is_timed

    def run(self, winner: Recipe | None) -> None:
        ledger, strategy = self.ledger, self.strategy
        breeder = Breeder([*strategy.common_motifs, *strategy.rare_motifs], crossover_rate=0.1)
        seen = set(strategy.coreset)
        stale = 0
        for _ in itertools.count() if ledger.has_deadline else range(_GENERATIONS):
            if ledger.stopped or stale == _PATIENCE:
                break
            parents, lead = ledger.best_sequences() or [strategy.standard], self.leading_cost()
            joined = [sequence for sequence in _joined(parents) if sequence not in seen]
            seen.update(joined)
            brood = breeder.brood(parents, _BROOD - len(joined), seen, self.rng)
            ledger.measure_sequences([*joined, *brood])
            stale = 0 if self.leading_cost() < _PROGRESS * lead else stale + 1


def _joined(parents: Sequence[Genes]) -> list[Genes]:
    """Each parent with another's options."""
    pairs = itertools.permutations(parents, 2)
    return list(dict.fromkeys(normal((*a, *(g for g in b if g[0] == "-"))) for a, b in pairs))
