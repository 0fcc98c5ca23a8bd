"""Improves a finished coreset in rounds, for as long as one cares to wait.

On a small module one of many short sequences does all that can be done. A large one has work for
several of them, so each round joins sequences end to end. It also tries the coreset's genes in
random orders, which reach what no small edit does. It then edits the sequences that are most often
near the best, and chooses the coreset anew from all that it has scored.
"""

import functools
import random
from collections.abc import Sequence

import numpy as np

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.core.progress import Progress
from grace.search.genetic import MAX_LENGTH, Breeder, run_of
from grace.search.racing import Fitness, race
from grace.search.stacking import step_up
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio
from grace.training.scoreboard import Matrix, Scoreboard, run_searches
from grace.training.selection import choose, tempered

_ENTRANTS, _RACE_SAMPLE = 144, 432
_JOINS_KEPT, _SHUFFLES_KEPT = 3, 2
_EDITED, _GENERATIONS, _BROOD, _NICHE = 8, 5, 72, 216
_LONGEST_RUN = 6
# In percentage points: a near miss, and the miss beyond which a worse one no longer matters.
_NEAR_MISS, _FAR_MISS = 1.0, 4.0
_MISS_WEIGHT = 0.4
# The share of the coreset's gain that one run of default<Oz> must buy.
_PASS_RATE = 0.003


class Improver:
    """`coreset` holds the best sequences so far, which cost no more than `allowance`."""

    def __init__(
        self,
        board: Scoreboard,
        start: Sequence[Genes],
        plan: TrainingPlan,
        allowance: float,
        progress: Progress,
    ) -> None:
        self._board = board
        self._plan = plan
        self._allowance = allowance
        self._progress = progress
        self._pool: dict[Genes, None] = {}
        board.fill(start, board.everyone, "trying every sequence", progress)
        self._admit(start)

    def _admit(self, sequences: Sequence[Genes]) -> None:
        board, plan = self._board, self._plan
        self._pool |= dict.fromkeys(sequences)
        self.coreset = choose(board, list(self._pool), plan, plan.k, self._allowance)
        self._portfolio = Portfolio(len(board.programs), plan)
        self._portfolio.add_scored(self.coreset, board)
        gains = board.gains(self.coreset, board.everyone)
        self._leads = np.fmax(gains - self._portfolio.best, -np.inf)

    def _credits(self) -> list[float]:
        """Each program shares one credit among the sequences that are near its best."""
        near = (self._leads > -_NEAR_MISS) & (self._portfolio.best > 0)
        return list((near / np.maximum(near.sum(axis=0), 1)).sum(axis=1) + 1)

    def _fitness(self, board: Scoreboard, share: float) -> Fitness:
        """For programs that stand for that `share` of the corpus. A near miss counts for
        something, since few children lead anywhere on a small sample."""
        best = self._portfolio.best
        price = _PASS_RATE * float(best.mean())

        def fitness(sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
            leads = np.fmax(board.gains(sequences, programs) - best[list(programs)], -_FAR_MISS)
            values: Matrix = tempered(leads) * np.where(leads > 0, 1, _MISS_WEIGHT)
            costs = np.array(list(map(catalogue.cost, sequences)))
            return list(share * values.mean(axis=1) - price * costs)

        return fitness

    def _joins(self, rng: random.Random) -> list[Genes]:
        """Sequences of the coreset, each followed by all or the end of another."""
        draws = functools.partial(rng.choices, self.coreset, self._credits())
        firsts = draws(k=self._plan.scaled(_ENTRANTS) // 8 + 1)
        return [
            normal(rng.choice(firsts) + second[rng.choice((0, rng.randrange(len(second)))) :])
            for second in draws(k=self._plan.scaled(_ENTRANTS))
        ]

    def _shuffles(self, rng: random.Random) -> list[Genes]:
        """Sequences of the coreset whose genes, from some point on, are drawn from all of it."""
        genes = [gene for sequence in self.coreset for gene in sequence]
        models = rng.choices(self.coreset, self._credits(), k=self._plan.scaled(_ENTRANTS))
        cuts = [rng.choice((0, rng.randrange(len(model)))) for model in models]
        return [
            normal((*model[:cut], *rng.choices(genes, k=len(model) - cut)))
            for model, cut in zip(models, cuts, strict=True)
        ]

    def _winners(self, entrants: Sequence[Genes], keep: int, rng: random.Random) -> list[Genes]:
        """The new sequences that add most to the coreset for their price."""
        new = [s for s in dict.fromkeys(entrants) if s not in self._pool and len(s) <= MAX_LENGTH]
        board = self._board.fork()
        best = self._portfolio.best

        def fitness(sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
            leads = np.fmax(board.gains(sequences, programs) - best[list(programs)], 0)
            prices = list(map(self._portfolio.price, sequences))
            return list(tempered(leads).mean(axis=1) / prices)

        sample = rng.sample(board.everyone, min(len(board.programs), _RACE_SAMPLE))
        return race([], new, sample, fitness, keep=keep, first_round=48)

    def _breeder(self, rng: random.Random) -> Breeder:
        """A gene comes in alone, or with a run from the coreset that cleans up after it."""
        run = functools.partial(run_of, self.coreset, _LONGEST_RUN, rng)
        motifs = [m for gene in self._plan.genes for m in ((gene,), (gene, *run()), run(), run())]
        return Breeder(motifs, crossover_rate=0, tail_bias=0.3, thrift=self._plan.objective.thrift)

    def _edited(self, number: int, row: int) -> Genes:
        """The sequence in that row, after a climb on the programs where it is near the best."""
        rng, sequence = self._plan.rng("edit", number, row), self.coreset[row]
        niche = np.flatnonzero(self._leads[row] > -_NEAR_MISS).tolist()
        if not niche:
            return sequence
        fitness = self._fitness(self._board.fork(), len(niche) / len(self._board.programs))
        breeder, seen = self._breeder(rng), {sequence}

        def sample() -> list[int]:
            return rng.sample(niche, min(len(niche), _NICHE))

        for _ in range(self._plan.scaled(_GENERATIONS)):
            children = breeder.brood([sequence], _BROOD, seen, rng)
            sequence = step_up(sequence, children, sample(), fitness)
        shorter = (sequence[:at] + sequence[at + 1 :] for at in range(len(sequence)))
        return step_up(sequence, list(filter(None, dict.fromkeys(shorter))), sample(), fitness)

    def play_round(self, number: int, task: str) -> None:
        rng = self._plan.rng("round", number)
        self._progress(task, 0, _EDITED)
        newcomers = self._winners(self._joins(rng), _JOINS_KEPT, rng)
        newcomers += self._winners(self._shuffles(rng), _SHUFFLES_KEPT, rng)
        self._admit(newcomers)
        # A newcomer goes first: it has the most genes that do nothing.
        fresh = [row for row, sequence in enumerate(self.coreset) if sequence in newcomers]
        keys = [rng.random() ** (1 / credit) for credit in self._credits()]
        drawn = sorted(range(len(keys)), key=lambda row: -keys[row])
        rows = list(dict.fromkeys([*fresh, *drawn]))[:_EDITED]
        edit = functools.partial(self._edited, number)
        self._admit(run_searches(edit, rows, self._plan.threads, task, self._progress))
