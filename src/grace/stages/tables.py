"""Narrows the tables of the best recipe, where it has any that would shrink."""

from grace.core.recipe import Recipe
from grace.stages.stage import Stage


class NarrowTables(Stage):
    needs_a_start = True
    is_brief = True

    def suits(self) -> bool:
        return self.strategy.sizes_parts

    def run(self, winner: Recipe | None) -> None:
        best = self.ledger.best_stem()
        if not best.narrows_tables and self.ledger.narrowing_saves(best):
            self.ledger.measure([best.with_narrow_tables()])
