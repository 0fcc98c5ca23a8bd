"""Appends whichever motif helps most, while any does. Each try reuses the work before it."""

from collections.abc import Sequence

from grace.core.catalogue import Genes
from grace.core.recipe import Recipe
from grace.stages.ledger import Ledger
from grace.stages.stage import Stage

_STEPS = 6
_COMMON_MOTIFS = 40
# Of a limited number of evaluations, the most that the first step may take.
_FIRST_STEP_SHARE = 0.75


class AppendGreedily(Stage):
    def run(self, winner: Recipe | None) -> None:
        ledger, strategy = self.ledger, self.strategy
        common = strategy.common_motifs[:_COMMON_MOTIFS]
        hopeful = [*strategy.swept_motifs, *common, *strategy.rare_motifs]
        if ledger.remaining is not None:
            most = round(_FIRST_STEP_SHARE * ledger.remaining)
            hopeful = hopeful[: max(most, len(strategy.swept_motifs))]
        grow(ledger, hopeful)


def grow(ledger: Ledger, hopeful: Sequence[Genes]) -> None:
    """Append the best of those to the best recipe, step by step."""
    for _ in range(_STEPS if ledger.costs else 0):
        best = ledger.best_stem()
        grown = {motif: best.with_genes(best.genes + motif) for motif in hopeful}
        ledger.measure(grown.values())
        # What did not help at one step seldom helps at the next.
        cost = ledger.costs[best]
        hopeful = [motif for motif, r in grown.items() if ledger.costs.get(r, cost) < cost]
        if not hopeful:
            return
