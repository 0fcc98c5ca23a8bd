"""Races each of the code generator's options on top of the leader."""

from grace.core import catalogue
from grace.core.recipe import Recipe
from grace.stages.stage import Stage

_BROOD = 8


class RaceOptions(Stage):
    claim = 0.15

    def suits(self) -> bool:
        return self.strategy.objective.is_timed

    def run(self, winner: Recipe | None) -> None:
        ledger, untried = self.ledger, list(self.strategy.codegen_options)
        self.rng.shuffle(untried)
        untried.sort(key=lambda name: not catalogue.genes()[name].comes_with_profile)
        while untried and not ledger.stopped:
            base = self.leader()
            ledger.measure(base.with_genes((*base.genes, option)) for option in untried[:_BROOD])
            del untried[:_BROOD]
