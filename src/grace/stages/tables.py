"""Narrows the tables of the best recipe, where it has any that would shrink."""

from grace.core.recipe import Recipe
from grace.stages.stage import Stage


class NarrowTables(Stage):
    needs_a_start = True
    is_brief = True

    def suits(self) -> bool:
        return self.strategy.sizes_parts

    def run(self, winner: Recipe | None) -> None:
        ledger, best = self.ledger, self.ledger.best_stem()
        if best.narrows_tables:
            return
        # The best sequence may leave a table unfit that is worth more than its lead.
        starts = [
            r for r in dict.fromkeys((best, Recipe(self.strategy.standard))) if r in ledger.costs
        ]
        expected = {r: ledger.costs[r] - ledger.narrowing_saves(r) for r in starts}
        start = min(expected, key=expected.__getitem__)
        if expected[start] < ledger.costs[best]:
            ledger.measure([start.with_narrow_tables()])
