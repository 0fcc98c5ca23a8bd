"""Stage 1, second half: a graph-guided search for each program, then candidates and pass pool."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.core.progress import Progress
from grace.search.genetic import Breeder, evolve
from grace.search.racing import Fitness, race, ranked
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio
from grace.training.scoreboard import Scoreboard, run_searches
from grace.training.synergy import Graph

_PROGRAMS = 80
_SCORING_PROGRAMS = 144
_TOP = 24
_GENERATIONS = 10
_BROOD = 20
_SEEDS_PER_PROGRAM = 10


@dataclass(frozen=True)
class Priors:
    """`pool` lists a gene once for each use in the candidates, so common ones are drawn more."""

    graph: Graph
    candidates: list[Genes]
    pool: Genes


def search_program(board: Scoreboard, program: int, graph: Graph, plan: TrainingPlan) -> Genes:
    rng = plan.rng("program", program)

    def fitness(sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
        price = 0.5 if "cost" in plan.additions else 0
        gains = np.nan_to_num(board.gains(sequences, programs)[:, 0], nan=-np.inf)
        return [g - price * catalogue.cost(s) for s, g in zip(sequences, gains, strict=True)]

    walks = [graph.walk(plan.walk_length(rng), rng) for _ in range(_BROOD)]
    if plan.starts_from_oz:
        walks = [plan.standard, *(normal((*plan.standard, *walk[:4])) for walk in walks[1:])]
    walks += plan.seeds[:_SEEDS_PER_PROGRAM]
    motifs = [*graph.pairs(4 * len(plan.genes), rng), *((gene,) for gene in plan.genes)]
    return evolve(
        walks,
        Breeder(motifs, tail_bias=0.4),
        lambda parents, children: ranked([*parents, *children], [program], fitness)[:4],
        rng,
        generations=plan.scaled(_GENERATIONS, 3),
        brood=_BROOD,
    )[0]


def _around_the_standard(plan: TrainingPlan) -> list[Genes]:
    sequences = [(*plan.standard, gene) for gene in plan.genes]
    if prelude := plan.objective.prelude:
        sequences += [(*prelude, gene, *plan.standard) for gene in plan.genes]
    return list(map(normal, sequences))


def find_priors(board: Scoreboard, graph: Graph, plan: TrainingPlan, progress: Progress) -> Priors:
    order = plan.rng("candidates").sample(board.everyone, len(board.programs))
    found = run_searches(
        lambda program: search_program(board.fork(), program, graph, plan),
        order[: plan.scaled(_PROGRAMS, _TOP)],
        plan.threads,
        "searching each program",
        progress,
    )
    progress("scoring candidates", 0, 1)
    sample = order[-plan.scaled(_SCORING_PROGRAMS, 72 if plan.starts_from_oz else 30) :]
    fitness: Fitness = board.weighted_scores
    if plan.starts_from_oz:
        # Most genes win bytes on some programs and lose on others. The weighted score would rank
        # them below a gene that does nothing, though the fallback makes their losses free.
        found += _around_the_standard(plan)
        fitness = functools.partial(Portfolio(len(board.programs), plan).fitness, board)
    entrants = list(dict.fromkeys([*found, *plan.seeds[: 2 * _TOP]]))
    candidates = race([], entrants, sample, fitness, keep=_TOP, first_round=plan.first_round(24))
    progress("scoring candidates", 1, 1)
    pool = tuple(gene for genes in candidates for gene in genes)
    if "pool" not in plan.priors:
        pool = plan.genes
    if "seeding" not in plan.priors:
        rng = plan.rng("no seeding")
        candidates = [normal(rng.choices(plan.genes, k=len(genes))) for genes in candidates]
    return Priors(graph, candidates, tuple(dict.fromkeys(pool)) if plan.starts_from_oz else pool)
