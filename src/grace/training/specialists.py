"""Fills a large coreset with a sequence for each of many small clusters.

Scoring a thousand sequences on every program takes millions of trials, so a specialist is bred and
scored only on its cluster and the programs nearest to it.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from grace.core.catalogue import Genes
from grace.core.progress import Progress
from grace.coreset.format import CoresetEntry
from grace.search.genetic import Breeder, evolve
from grace.search.racing import race, ranked
from grace.training.embedding import Cluster
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio
from grace.training.scoreboard import Scoreboard, Summary, run_searches

# A sequence that is bred on fewer programs learns their quirks.
NICHE = 9
_FIRST_ROUND = 3
_POPULATION = 3
_GENERATIONS = 4
_BROOD = 24


class _Specialist(NamedTuple):
    merit: float
    entry: CoresetEntry


def breed_specialists(
    board: Scoreboard,
    head: Sequence[Genes],
    clusters: Sequence[Cluster],
    wanted: int,
    plan: TrainingPlan,
    progress: Progress,
) -> list[CoresetEntry]:
    """Those that add most to `head` in their niche come first.

    With fewer clusters than are wanted, each gets several. Their numbers follow the head's `k`.
    """
    portfolio = Portfolio(len(board.programs), plan)
    portfolio.add_scored(head, board)
    used = [gene for sequence in head for gene in sequence] or plan.genes
    genes = [*plan.genes, *plan.rng("specialists").choices(used, k=len(plan.genes))]
    # Edits near the end share most of their work with the head, here and on users' programs.
    breeder = Breeder([(gene,) for gene in genes], tail_bias=0.5, thrift=1.0)

    def search(round_: int, taken: set[Genes], number: int) -> list[_Specialist]:
        cluster, rng, own = clusters[number], plan.rng("specialist", round_, number), board.fork()
        niche = cluster.members + cluster.padding(NICHE)
        fitness = functools.partial(portfolio.fitness, own)

        def select(parents: Sequence[Genes], children: Sequence[Genes]) -> list[Genes]:
            new = [child for child in children if child not in taken]
            order = rng.sample(niche, len(niche))
            return race(parents, new, order, fitness, keep=_POPULATION, first_round=_FIRST_ROUND)

        parents = ranked(head or [()], niche, fitness)[:_POPULATION]
        seeds = breeder.brood(parents, _BROOD, set(taken), rng)
        generations = plan.scaled(_GENERATIONS) - 1
        population = evolve(seeds, breeder, select, rng, generations=generations, brood=_BROOD)
        summaries = map(Summary.of, own.gains(population, cluster.members))
        return [
            _Specialist(merit, CoresetEntry(sequence, plan.k + number, *summary.rounded))
            for sequence, merit, summary in zip(
                population, fitness(population, niche), summaries, strict=True
            )
        ]

    found: dict[Genes, _Specialist] = {}
    for round_ in itertools.count():
        before = len(found)
        numbers = range(min(len(clusters), wanted - before))
        task = f"breeding specialists, round {round_ + 1}"
        searches = functools.partial(search, round_, {*head, *found})
        for population in run_searches(searches, numbers, plan.threads, task, progress):
            if best := next((s for s in population if s.entry.genes not in found), None):
                found[best.entry.genes] = best
        if len(found) in (before, wanted):
            break
    return [s.entry for s in sorted(found.values(), key=lambda s: -s.merit)]
