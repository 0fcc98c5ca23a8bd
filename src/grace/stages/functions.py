"""The per-function choice by whole trials: one stem, then the best of a few masked tails for each.

A tail holds only function passes, so one trial of it prices it for every function at once. This
serves where no excerpt can be sized: other objectives than size, and toolchains with no libLLVM.
"""

import sys
from collections.abc import Sequence

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.core.outcome import FunctionCost
from grace.core.recipe import Recipe, Tail
from grace.search.genetic import Breeder
from grace.stages.ledger import Ledger
from grace.stages.stage import Stage

_ROUNDS = 8
_BROOD = 16
_BORROWED_TAILS = 16
_QUICK_TAILS = 4
_LEAST_EVALUATIONS = 10
# Each tail is one more run of `opt` whenever the recipe is replayed, so it must earn its place.
_MOST_TAILS = 8
_LEAST_SAVING = 0.001
Costs = dict[str, FunctionCost]


def _is_local(gene: str) -> bool:
    return catalogue.genes()[gene].is_function_local


def split(sequence: Genes) -> tuple[Genes, Genes]:
    """The options with the passes up to the last interprocedural one, and the rest."""
    known = catalogue.genes()
    ends = (n for n, g in enumerate(sequence, 1) if known[g].kind in ("module", "cgscc"))
    end = max(ends, default=0)
    rest = sequence[end:]
    return sequence[:end] + tuple(g for g in rest if not _is_local(g)), tuple(
        filter(_is_local, rest)
    )


def cover(tables: dict[Genes, Costs], own: Genes, most: int) -> dict[str, Genes]:
    """Give each function a tail, out of the few that together save most."""
    choice = dict.fromkeys(tables[own], own)
    least = _LEAST_SAVING * sum(function.cost for function in tables[own].values())

    def winners(tail: Genes) -> dict[str, int]:
        savings = ((f, tables[t][f].cost - tables[tail][f].cost) for f, t in choice.items())
        return {function: saving for function, saving in savings if saving > 0}

    for _ in range(most - 1):
        tail = max(tables, key=lambda tail: (sum(winners(tail).values()), -len(tail)))
        if sum((improved := winners(tail)).values()) <= least:
            break
        choice |= dict.fromkeys(improved, tail)
    return choice


class ChoosePerFunction(Stage):
    claim = 0.45
    needs_a_start = True
    needs_winner = True
    concludes = True

    def suits(self) -> bool:
        remaining, strategy = self.ledger.remaining, self.strategy
        is_affordable = remaining is None or remaining >= _LEAST_EVALUATIONS
        can_mask = strategy.major != catalogue.LEGACY_MAJOR
        is_needed = strategy.objective.prices_functions and not strategy.sizes_parts
        return is_needed and can_mask and is_affordable

    def run(self, winner: Recipe | None) -> None:
        self._choice: dict[str, Genes] | None = None
        self._stem, self._own = split(winner.genes if winner else self.ledger.best_sequences()[0])
        self._tables: dict[Genes, Costs] = {}
        self._measure([self._own])
        if self._own not in self._tables or not _can_mask(self._tables[self._own]):
            return
        tails = self._borrowed_tails()
        self._measure([tail for tail in dict.fromkeys(tails) if tail != self._own])
        self._choice = self._breed({self._own, *tails})

    def conclude(self) -> None:
        if self._choice is not None:
            self.ledger.measure([_recipe(self._stem, self._choice, self._tables[self._own])])

    def _measure(self, tails: Sequence[Genes]) -> None:
        whole = {Recipe(normal(self._stem + tail)): tail for tail in tails}
        for recipe, result in self.ledger.measure_by_function(list(whole)).items():
            costs = result.functions or {}
            if costs.keys() == self._tables.get(self._own, costs).keys():
                self._tables[whole[recipe]] = costs

    def _borrowed_tails(self) -> list[Genes]:
        """How the best sequences end, and the winner's tail with each of the coreset's."""
        count = _BORROWED_TAILS if self.strategy.thorough else _QUICK_TAILS
        borrowed = dict.fromkeys(tuple(filter(_is_local, s)) for s in self.strategy.coreset)
        endings = dict.fromkeys(split(sequence)[1] for sequence in self.ledger.best_sequences())
        return [*list(endings)[:count], *(self._own + tail for tail in list(borrowed)[:count])]

    def _breed(self, seen: set[Genes]) -> dict[str, Genes]:
        ledger, own = self.ledger, self._own
        local = [motif for motif in self.strategy.motifs if all(map(_is_local, motif))]
        rounds = sys.maxsize if ledger.has_deadline else _ROUNDS if self.strategy.thorough else 0
        stale = 0
        choice = cover(self._tables, own, _MOST_TAILS)
        for _ in range(rounds if local else 0):
            if ledger.stopped or stale == _ROUNDS:
                break
            parents = list(dict.fromkeys([*choice.values(), own]))
            self._measure(Breeder(local, tail_bias=0.5).brood(parents, _BROOD, seen, self.rng))
            previous, choice = choice, cover(self._tables, own, _MOST_TAILS)
            stale = stale + 1 if choice == previous else 0
        return choice


def _can_mask(functions: Costs) -> bool:
    """forceattrs finds a function by the text before a colon."""
    return all(name and ":" not in name and "\ufffd" not in name for name in functions)


def _recipe(stem: Genes, choice: dict[str, Genes], functions: Costs) -> Recipe:
    groups: dict[Genes, dict[str, str]] = {}
    for name, tail in sorted(choice.items()):
        groups.setdefault(tail, {})[name] = " ".join(functions[name].attributes)
    if len(groups) <= 1:
        return Recipe(normal(stem + next(iter(groups), ())))
    commonest = sorted(groups, key=lambda tail: -len(groups[tail]))
    return Recipe(stem, tuple(Tail(tail, groups[tail]) for tail in commonest))


def refitted(ledger: Ledger, recipe: Recipe) -> Recipe | None:
    """The recipe for a module that has changed since: new functions take the first tail."""
    if not recipe.tails:
        return recipe
    stem = Recipe(recipe.genes)
    result = ledger.measure_by_function([stem]).get(stem)
    if not result or not _can_mask(functions := result.functions or {}):
        return None
    chosen = {name: tail.genes for tail in recipe.tails for name in tail.functions}
    choice = {name: chosen.get(name, recipe.tails[0].genes) for name in functions}
    return _recipe(recipe.genes, choice, functions)
