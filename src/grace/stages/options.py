"""Tries the code generator's options on the best recipe. Each trial only generates code."""

from collections import Counter

from grace.core import catalogue
from grace.core.mandate import option_name
from grace.core.recipe import Recipe
from grace.stages.stage import Stage

_AT_ONCE = 4


class ChooseOptions(Stage):
    claim = 0.2
    precedes_coreset = True

    def suits(self) -> bool:
        return self.strategy.sizes_parts

    def run(self, winner: Recipe | None) -> None:
        ledger = self.ledger
        waiting = self._options()
        while waiting and not ledger.stopped:
            best = ledger.best()
            tried = {option: _toggled(best, option) for option in waiting[:_AT_ONCE]}
            ledger.measure(tried.values())
            costs = {o: ledger.costs[r] for o, r in tried.items() if r in ledger.costs}
            helpful = [
                o for o in sorted(costs, key=costs.__getitem__) if costs[o] < ledger.costs[best]
            ]
            # The best one is taken, so the others must show that they help on top of it.
            waiting = helpful[1:] + waiting[_AT_ONCE:]

    def _options(self) -> list[str]:
        """Those that the coreset uses most go first, then those that it cannot hold."""
        strategy, known = self.strategy, catalogue.genes()
        uses = Counter(gene for sequence in strategy.coreset for gene in sequence)
        offered = [g for g in (*strategy.refining, *strategy.allowed) if known[g].kind == "codegen"]
        return sorted(offered, key=lambda option: -uses[option])


def _toggled(recipe: Recipe, option: str) -> Recipe:
    others = [gene for gene in recipe.genes if option_name(gene) != option_name(option)]
    return recipe.with_genes(others if option in recipe.genes else [*others, option])
