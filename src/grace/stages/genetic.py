"""Small genetic searches around the best sequences."""

import sys
from collections.abc import Sequence

from grace.core.catalogue import Genes
from grace.core.recipe import Recipe
from grace.search.genetic import Breeder, evolve
from grace.stages.stage import Stage

_BROOD = 16
_POPULATION = 3
_GENERATIONS = 5  # 80 mutants, as in the paper
_WIDE_GENERATIONS = 10
_PATIENCE = 12


class BreedLocally(Stage):
    """The paper's local search, which stays within the best sequence's own passes."""

    def run(self, winner: Recipe | None) -> None:
        self._breed([], _GENERATIONS, None)

    def _breed(self, motifs: Sequence[Genes], generations: int, patience: int | None) -> None:
        ledger = self.ledger
        seeds = ledger.best_sequences()[:_POPULATION]
        own = [(gene,) for gene in seeds[0]] if seeds else []
        if not own and not motifs:
            return

        def select(parents: Sequence[Genes], children: Sequence[Genes]) -> list[Genes]:
            ledger.measure_on_best_stem(children)
            return [] if ledger.stopped else ledger.best_sequences()[:_POPULATION]

        breeder = Breeder([*own, *motifs], tail_bias=0.3)
        evolve(
            seeds,
            breeder,
            select,
            self.rng,
            generations=generations,
            brood=_BROOD,
            patience=patience,
        )


class BreedWidely(BreedLocally):
    """The same with every motif, which finds much more."""

    def run(self, winner: Recipe | None) -> None:
        generations = sys.maxsize if self.ledger.has_deadline else _WIDE_GENERATIONS
        self._breed(self.strategy.motifs, generations, _PATIENCE)
