"""The standard pipeline, which is the better start for refinement where the coreset loses to it."""

from grace.core.recipe import Recipe
from grace.stages.stage import Stage


class TryStandard(Stage):
    def suits(self) -> bool:
        return super().suits() and bool(self.strategy.refinements)

    def run(self, winner: Recipe | None) -> None:
        self.ledger.measure_sequences([self.strategy.standard])
