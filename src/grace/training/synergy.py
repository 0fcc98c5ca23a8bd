"""Stage 1, first half: which passes help which (the paper's pass-synergy graph).

(A, B) is a synergy on a program where B alone shrinks it, and A then B shrinks it further.
"""

import random
from collections import Counter
from dataclasses import dataclass

from grace.core.catalogue import Genes, normal
from grace.core.progress import Progress
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import Scoreboard, run_searches

Pair = tuple[str, str]
_PROGRAMS = 32
_FIRST_PASSES = 40


@dataclass(frozen=True)
class Graph:
    """An edge's weight is the number of programs on which the pair is a synergy."""

    edges: Counter[Pair]
    genes: Genes

    def walk(self, length: int, rng: random.Random) -> Genes:
        """A sequence along the edges, which starts afresh at a dead end."""
        path: list[str] = []
        while len(path) < length:
            onward = {b: n for (a, b), n in self.edges.items() if [a] == path[-1:]}
            if onward:
                path += rng.choices(list(onward), list(onward.values()))
            else:
                path += self.pairs(1, rng)[0] if self.edges else [rng.choice(self.genes)]
        return normal(path[:length])

    def pairs(self, count: int, rng: random.Random) -> list[Genes]:
        if not self.edges:
            return []
        return list(rng.choices(list(self.edges), list(self.edges.values()), k=count))


def synergies(board: Scoreboard, program: int, genes: Genes, first_passes: Genes) -> list[Pair]:
    untouched, *alone = board.gains([(), *((gene,) for gene in genes)], [program])[:, 0]
    gain_alone = dict(zip(genes, alone, strict=True))
    shrinking = [gene for gene in genes if gain_alone[gene] > untouched]
    pairs = [(a, b) for a in first_passes for b in shrinking if a != b]
    together = board.gains([normal(pair) for pair in pairs], [program])[:, 0]
    return [pair for pair, gain in zip(pairs, together, strict=True) if gain > gain_alone[pair[1]]]


def build_graph(board: Scoreboard, plan: TrainingPlan, progress: Progress) -> Graph:
    """Every pair on every program would outweigh all other stages, so `effort` samples both."""

    def search(program: int) -> list[Pair]:
        count = min(len(plan.genes), plan.scaled(_FIRST_PASSES, 8))
        first_passes = plan.rng("first passes", program).sample(plan.genes, count)
        return synergies(board.fork(), program, plan.genes, tuple(first_passes))

    count = min(len(board.programs), plan.scaled(_PROGRAMS, 4))
    programs = plan.rng("synergy").sample(board.everyone, count)
    found = run_searches(search, programs, plan.threads, "finding synergies", progress)
    return Graph(Counter(pair for pairs in found for pair in pairs), plan.genes)
