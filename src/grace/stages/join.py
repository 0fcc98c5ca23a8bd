"""Runs the coreset again on what the best sequence has left, while any of it helps.

On a small module one sequence does all that can be done. A large one has work for several.
"""

from grace.core.recipe import Recipe
from grace.stages.append import grow
from grace.stages.stage import Stage


class JoinSequences(Stage):
    def suits(self) -> bool:
        """A sequence for an object is a whole compile, whose time other stages use better."""
        return not self.strategy.objective.measures_object

    def run(self, winner: Recipe | None) -> None:
        grow(self.ledger, self.strategy.coreset)
