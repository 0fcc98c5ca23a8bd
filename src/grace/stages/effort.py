"""Effort: the work that a search has asked for, in whole trials. No clock or cache sways it."""

from collections import deque
from collections.abc import Mapping

from grace.core import catalogue
from grace.core.calls import CallGraph
from grace.core.recipe import Recipe
from grace.core.trial import Excerpt

# The shares of a whole trial that these take on all of a module.
_STANDARD_PASSES, _CODE, _TAILS, _SURVEY = 0.4, 0.6, 0.2, 0.1
_STEMS_KEPT = 4


class Effort:
    def __init__(self) -> None:
        self.spent = 0.0
        self._stems: deque[Recipe] = deque(maxlen=_STEMS_KEPT)
        self._shares: dict[Recipe, Mapping[str, float]] = {}

    def _add_stem(self, recipe: Recipe) -> None:
        if (stem := recipe.stem) not in self._stems:
            self._stems.append(stem)
            self.spent += _STANDARD_PASSES * catalogue.cost(stem.genes)

    def add_trial(self, recipe: Recipe) -> None:
        self._add_stem(recipe)
        self.spent += _CODE + _TAILS * bool(recipe.functions)

    def add_survey(self, recipe: Recipe | None) -> None:
        """A look at the module after the recipe's stem, or with none before any pass."""
        self.spent += _SURVEY
        if recipe:
            self._add_stem(recipe)

    def add_graph(self, recipe: Recipe | None, graph: CallGraph) -> None:
        self.add_survey(recipe)
        if recipe:
            total = max(1, sum(node.instructions for node in graph.values()))
            self._shares[recipe.stem] = {f: node.instructions / total for f, node in graph.items()}

    def add_excerpt(self, excerpt: Excerpt) -> None:
        shares = self._shares.get(excerpt.shelved, {})
        share = sum(shares.get(name, 0) for name in (*excerpt.kept, *excerpt.inlined))
        passes = _STANDARD_PASSES * catalogue.cost(excerpt.change.genes)
        # A tail leaves about half of the functions as they were, and those are not generated again.
        self.spent += share * (_TAILS + _CODE / 2 if excerpt.change.functions else passes + _CODE)
