"""The opening stage: each sequence of the coreset, in its order."""

from grace.core.recipe import Recipe
from grace.stages.stage import Stage


class TryCoreset(Stage):
    def suits(self) -> bool:
        return True

    def run(self, winner: Recipe | None) -> None:
        self.ledger.measure_head_first([Recipe(genes) for genes in self.strategy.opening])
