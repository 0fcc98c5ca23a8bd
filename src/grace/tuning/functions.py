"""The per-function choice: one interprocedural stem, then each function's own best tail.

A tail holds only function passes, so one trial of it prices it for every function at once.
"""

import random
from collections.abc import Sequence

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.core.outcome import FunctionCost
from grace.core.recipe import Recipe, Tail
from grace.search.genetic import Breeder
from grace.tuning.ledger import Ledger

ROUNDS = 8
_BROOD = 16
BORROWED_TAILS = 16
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


def choose_per_function(
    ledger: Ledger,
    winner: Genes,
    coreset: Sequence[Genes],
    motifs: Sequence[Genes],
    rng: random.Random,
    rounds: int,
    borrowed_tails: int,
) -> Recipe | None:
    stem, own = split(winner)
    tables: dict[Genes, Costs] = {}

    def measure(tails: Sequence[Genes]) -> None:
        whole = {normal(stem + tail): tail for tail in tails}
        for sequence, result in ledger.run(ledger.trials(list(whole), per_function=True)).items():
            costs = result.functions or {}
            if costs.keys() == tables.get(own, costs).keys():
                tables[whole[sequence]] = costs

    measure([own])
    if own not in tables or not _can_mask(tables[own]):
        return None
    borrowed = list(dict.fromkeys(tuple(filter(_is_local, s)) for s in coreset))[:borrowed_tails]
    endings = list(dict.fromkeys(split(sequence)[1] for sequence in ledger.ranking()))[
        :borrowed_tails
    ]
    tails = [*endings, *(own + tail for tail in borrowed)]
    seen = {own, *tails}
    measure([tail for tail in dict.fromkeys(tails) if tail != own])

    local = [motif for motif in motifs if all(map(_is_local, motif))]
    stale = 0
    choice = cover(tables, own, _MOST_TAILS)
    for _ in range(rounds if local else 0):
        if ledger.stopped or stale == ROUNDS:
            break
        parents = list(dict.fromkeys([*choice.values(), own]))
        measure(Breeder(local, tail_bias=0.5).brood(parents, _BROOD, seen, rng))
        previous, choice = choice, cover(tables, own, _MOST_TAILS)
        stale = stale + 1 if choice == previous else 0

    return _recipe(stem, choice, tables[own])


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
    result = ledger.run(ledger.trials([recipe.genes], per_function=True)).get(recipe.genes)
    if not result or not _can_mask(functions := result.functions or {}):
        return None
    chosen = {name: tail.genes for tail in recipe.tails for name in tail.functions}
    choice = {name: chosen.get(name, recipe.tails[0].genes) for name in functions}
    return _recipe(recipe.genes, choice, functions)
