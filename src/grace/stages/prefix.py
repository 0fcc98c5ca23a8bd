"""The paper's prefix search: the best sequence, stopped after each of its passes."""

from grace.core.pipeline import options_of
from grace.core.recipe import Recipe
from grace.stages.stage import Stage


class TryPrefixes(Stage):
    def run(self, winner: Recipe | None) -> None:
        for best in self.ledger.best_sequences()[:1]:
            codegen = options_of(best, "codegen")
            lengths = range(len(options_of(best, "opt")) + 1, len(best) - len(codegen))
            self.ledger.measure_on_best_stem(best[:length] + codegen for length in lengths)
