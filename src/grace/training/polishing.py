"""An optional last stage, which breeds the head of the coreset again as a team.

Bred one after another, the first sequences seem to add so much that a useful pass looks too dear
for them. Here each is improved against the others, on the programs that it wins or nearly wins, and
a pass has the same price wherever it stands.
"""

import functools
import random
from collections.abc import Mapping, Sequence

import numpy as np

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.core.progress import Progress
from grace.search.genetic import Breeder
from grace.search.racing import race
from grace.search.stacking import step_up
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio, extend_greedily
from grace.training.pruning import prune
from grace.training.scoreboard import Matrix, Scoreboard

_HEAD = 10
# The share of the whole coreset's gain that one run of default<Oz> must buy: for a pass, a place in
# the head, and a place behind it. A pass pays most, as its gain is measured on a sample.
_PASS_RATE, _HEAD_RATE, _TAIL_RATE = 0.015, 0.006, 0.0002
_NICHE = 162
_NEAR_MISS = 1.0  # percentage points
_NEAR_MISS_WEIGHT = 0.25
_GENERATIONS = 6
_BROOD = 72
_CHEAP_GENE = 0.08
_VARIANT_SAMPLE = 324


class Polisher:
    def __init__(
        self,
        board: Scoreboard,
        found: Mapping[Genes, Sequence[int]],
        plan: TrainingPlan,
        progress: Progress,
    ) -> None:
        self._board = board
        self._found = dict(found)
        self._used = [gene for sequence in found for gene in sequence]
        self._plan = plan
        self._progress = progress
        self._gain = float(board.best_gains(list(found), board.everyone).mean())

    def _portfolio(
        self,
        sequences: Sequence[Genes],
    ) -> Portfolio:
        portfolio = Portfolio(len(self._board.programs), self._plan)
        portfolio.add_scored(sequences, self._board)
        return portfolio

    def _profits(
        self, rest: Portfolio, sequences: Sequence[Genes], added: Matrix, rate: float
    ) -> Matrix:
        profits: Matrix = added - rate * self._gain * np.array(list(map(rest.own_cost, sequences)))
        return profits

    def _extended(
        self, chosen: Sequence[Genes], pool: Sequence[Genes], count: int, rate: float
    ) -> list[Genes]:
        """Fill `chosen` up to `count`, each time with what is most profitable."""
        portfolio = self._portfolio(chosen)
        homes = {s: self._found.get(s, ()) for s in pool if s not in chosen}
        profits = functools.partial(self._profits, portfolio, rate=rate)
        return extend_greedily(portfolio, self._board, homes, count, profits)

    def _improve(self, member: Genes, rest: Portfolio, rng: random.Random) -> Genes:
        board = self._board.fork()
        margins = board.gains([member], board.everyone)[0] - rest.best
        wins = np.flatnonzero(margins > 0).tolist()
        near = np.flatnonzero((margins <= 0) & (margins > -_NEAR_MISS)).tolist()
        niche = [*wins, *rng.sample(near, min(len(near), len(wins)))]
        if not niche:
            return member
        share = len(niche) / len(board.programs)
        niche = rng.sample(niche, min(len(niche), self._plan.widened(_NICHE)))

        def fitness(sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
            lead = np.fmax(
                board.gains(sequences, programs) - rest.best[list(programs)], -2 * _NEAR_MISS
            )
            added = share * np.where(lead > 0, lead, _NEAR_MISS_WEIGHT * lead).mean(axis=1)
            return list(self._profits(rest, sequences, added, _PASS_RATE))

        genes = [*self._plan.genes, *rng.choices(self._used, k=len(self._plan.genes))]
        breeder = Breeder([(gene,) for gene in genes], crossover_rate=0, tail_bias=0.15, thrift=0.6)
        seen = {member}
        for _ in range(self._plan.scaled(_GENERATIONS)):
            rng.shuffle(niche)
            member = step_up(member, breeder.brood([member], _BROOD, seen, rng), niche, fitness)
        return prune(member, niche, fitness, rest.shared_length(member))

    def _cheap_variants(self, head: Sequence[Genes]) -> list[Genes]:
        """Head sequences with one gene more or less, which cost next to nothing to try."""
        cheap = [gene for gene in self._plan.genes if catalogue.cost([gene]) <= _CHEAP_GENE]
        variants = [normal((*member, gene)) for member in head for gene in cheap]
        variants += [member[:length] for member in head for length in range(1, len(member))]
        count = min(len(self._board.programs), self._plan.scaled(_VARIANT_SAMPLE))
        portfolio, board = self._portfolio(head), self._board.fork()
        return race(
            [],
            list(dict.fromkeys(variants)),
            self._plan.rng("variants").sample(board.everyone, count),
            lambda sequences, programs: portfolio.fitness(board, sequences, programs),
            keep=(self._plan.k - len(head)),
            first_round=36,
        )

    def run(self) -> list[Genes]:
        size = min(_HEAD, self._plan.k)
        head = self._extended([], list(self._found), size, _PASS_RATE)
        for number, member in enumerate(head):
            self._progress("polishing", number, len(head))
            rest = [other for other in head if other != member]
            rng = self._plan.rng("polish", number)
            improved = self._improve(member, self._portfolio(rest), rng)
            # Neither has a home now, so that the two are judged on the same programs.
            self._found |= {member: (), improved: ()}
            head[number] = self._extended(rest, [member, improved], len(head), _PASS_RATE)[-1]
        self._progress("polishing", len(head), len(head))
        head = self._extended([], list(self._found), size, _HEAD_RATE)
        variants = self._cheap_variants(head) if self._plan.k > size else []
        return self._extended(head, [*self._found, *variants], self._plan.k, _TAIL_RATE)
