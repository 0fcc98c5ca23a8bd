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

ROUNDS = 4
_BROOD = 16
_BORROWED = 16
_MOST_TAILS = 8  # each is one more run of `opt` whenever the recipe is replayed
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

    def winners(tail: Genes) -> dict[str, int]:
        savings = ((f, tables[t][f].cost - tables[tail][f].cost) for f, t in choice.items())
        return {function: saving for function, saving in savings if saving > 0}

    for _ in range(most - 1):
        tail = max(tables, key=lambda tail: (sum(winners(tail).values()), -len(tail)))
        if not (improved := winners(tail)):
            break
        choice |= dict.fromkeys(improved, tail)
    return choice


def choose_per_function(
    ledger: Ledger,
    winner: Genes,
    coreset: Sequence[Genes],
    motifs: Sequence[Genes],
    rng: random.Random,
    rounds: int = ROUNDS,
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
    # forceattrs finds a function by the text before a colon.
    if own not in tables or any(
        not name or ":" in name or "\ufffd" in name for name in tables[own]
    ):
        return None
    borrowed = list(dict.fromkeys(tuple(filter(_is_local, s)) for s in coreset))[:_BORROWED]
    endings = list(dict.fromkeys(split(sequence)[1] for sequence in ledger.ranking()))[:_BORROWED]
    tails = [*endings, *(own + tail for tail in borrowed)]
    seen = {own, *tails}
    measure([tail for tail in dict.fromkeys(tails) if tail != own])

    local = [motif for motif in motifs if all(map(_is_local, motif))]
    stale = 0
    choice = cover(tables, own, _MOST_TAILS)
    for _ in range(rounds if local else 0):
        if ledger.stopped or stale == 2 * ROUNDS:
            break
        parents = list(dict.fromkeys([*choice.values(), own]))
        measure(Breeder(local, tail_bias=0.5).brood(parents, _BROOD, seen, rng))
        previous, choice = choice, cover(tables, own, _MOST_TAILS)
        stale = stale + 1 if choice == previous else 0

    groups: dict[Genes, dict[str, tuple[str, ...]]] = {}
    for function, tail in choice.items():
        groups.setdefault(tail, {})[function] = tables[own][function].attributes
    if len(groups) <= 1:
        return Recipe(normal(stem + next(iter(groups), own)))
    return Recipe(stem, tuple(Tail(tail, functions) for tail, functions in groups.items()))
