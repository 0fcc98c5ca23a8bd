"""Tries the code generator's options on the best recipe. Each trial only generates code."""

from grace.core.mandate import option_name
from grace.core.recipe import Recipe
from grace.stages.stage import Stage

_AT_ONCE = 4


class ChooseOptions(Stage):
    needs_a_start = True

    def suits(self) -> bool:
        return self.strategy.sizes_parts

    def run(self, winner: Recipe | None) -> None:
        ledger = self.ledger
        waiting = self._options()
        while waiting and not ledger.stopped:
            best = ledger.best_stem()
            tried = {option: _toggled(best, option) for option in waiting[:_AT_ONCE]}
            ledger.measure(tried.values())
            costs = {o: ledger.costs[r] for o, r in tried.items() if r in ledger.costs}
            helpful = [
                o for o in sorted(costs, key=costs.__getitem__) if costs[o] < ledger.costs[best]
            ]
            # The best one is taken, so the others must show that they help on top of it.
            waiting = helpful[1:] + waiting[_AT_ONCE:]

    def _options(self) -> list[str]:
        """In the order of the guide, which lacks those that never helped."""
        ranked = [o for o in self.strategy.guide.options if o in self.strategy.codegen_options]
        return list(dict.fromkeys((*ranked, *self.strategy.codegen_options)))


def _toggled(recipe: Recipe, option: str) -> Recipe:
    others = [gene for gene in recipe.genes if option_name(gene) != option_name(option)]
    return recipe.with_genes(others if option in recipe.genes else [*others, option])
