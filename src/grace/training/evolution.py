"""Stage 3: a genetic search for each cluster, seeded from the candidates, mutating from the pool.

The paper scores a cluster's sequence by itself. With the `complement` addition it is scored by what
it adds to the coreset so far, and a few generalists, bred on the whole corpus, go first.
"""

import functools
import math
import random
from collections.abc import Sequence
from dataclasses import dataclass

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.progress import Progress
from grace.search.genetic import Breeder, evolve, run_of
from grace.search.racing import Fitness, race
from grace.training.candidates import Priors
from grace.training.embedding import Cluster
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio
from grace.training.pruning import prune
from grace.training.scoreboard import Scoreboard, run_searches

_POPULATION = 3
_GENERALIST_SAMPLE = 216
_GENERALIST_GENERATIONS = 40
_GENERALIST_BROOD = 72
_GENERALIST_PATIENCE = 6
_CLUSTER_GENERATIONS = 5
_CLUSTER_BROOD = 45
_CLUSTER_PATIENCE = 1
_WAVES = 4
_LONGEST_RUN = 4
_WEIGHTED_SCORE_PRICE = 0.5


@dataclass(frozen=True)
class Origin:
    """Where a sequence was bred: for which cluster, and on which programs."""

    cluster: int | None
    programs: Sequence[int] = ()


class Evolution:
    def __init__(
        self, board: Scoreboard, priors: Priors, plan: TrainingPlan, progress: Progress
    ) -> None:
        self.found: dict[Genes, Origin] = {}
        self._board = board
        self._priors = priors
        self._plan = plan
        self._progress = progress
        self._portfolio = Portfolio(len(board.programs), plan)
        self._complement = "complement" in plan.additions

    def _fitness(self, board: Scoreboard) -> Fitness:
        def fitness(sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
            if self._complement:
                return self._portfolio.fitness(board, sequences, programs)
            price = _WEIGHTED_SCORE_PRICE if "cost" in self._plan.additions else 0
            scores = zip(sequences, board.weighted_scores(sequences, programs), strict=True)
            return [score - price * catalogue.cost(sequence) for sequence, score in scores]

        return fitness

    def _breeder(self, rng: random.Random) -> Breeder:
        motifs: list[Genes] = [(gene,) for gene in self._priors.pool]
        if not self._complement:
            return Breeder(motifs)
        # What the coreset misses is seldom in the pool, so any gene may come in, alone or followed
        # by a run from a good sequence, which cleans up after it.
        donors = [*self._priors.candidates, *self._portfolio.sequences * 2]
        motifs = rng.choices(
            motifs, k=len(self._plan.genes) * (4 if self._plan.starts_from_oz else 1)
        )
        run = functools.partial(run_of, donors, _LONGEST_RUN, rng)
        for gene in self._plan.genes:
            motifs += [(gene,), (gene, *run()), run()]
        return Breeder(motifs, tail_bias=0.4, thrift=self._plan.objective.thrift)

    def _search(
        self,
        seeds: Sequence[Genes],
        programs: Sequence[int],
        rng: random.Random,
        generations: int,
        brood: int,
        patience: int | None,
    ) -> list[Genes]:
        fitness = self._fitness(self._board.fork())
        first_round = self._plan.first_round(12)

        def select(parents: Sequence[Genes], children: Sequence[Genes]) -> list[Genes]:
            order = rng.sample(programs, len(programs))
            return race(
                parents, children, order, fitness, keep=_POPULATION, first_round=first_round
            )

        # With racing, a search that has stopped improving leaves its time to those that have not.
        patience = patience if first_round else None
        breeder = self._breeder(rng)
        population = evolve(
            seeds, breeder, select, rng, generations=generations, brood=brood, patience=patience
        )
        if "pruning" in self._plan.additions:
            spared = self._portfolio.shared_length(population[0])
            population.insert(0, prune(population[0], programs, fitness, spared))
        return population

    def _adopt(self, populations: Sequence[tuple[list[Genes], Origin]]) -> None:
        """Take from each population its best sequence that is not taken yet."""
        new = []
        for population, origin in populations:
            for sequence in [s for s in population if s not in self.found][:1]:
                self.found[sequence] = origin
                new.append(sequence)
        if self._complement:
            self._portfolio.add_scored(new, self._board)

    def breed_generalists(self) -> None:
        """The head of the coreset serves every program, so it is bred on samples of them all."""
        count = math.ceil(self._plan.k / 8)
        size = min(
            len(self._board.programs),
            self._plan.widened(_GENERALIST_SAMPLE),
            self._plan.scaled(_GENERALIST_SAMPLE, 72),
        )
        for number in range(count):
            self._progress("breeding generalists", number, count)
            rng = self._plan.rng("generalist", number)
            # Later ones start from the earlier ones, and need fewer generations.
            generations = self._plan.scaled(max(_GENERALIST_GENERATIONS // (number + 1), 10), 3)
            population = self._search(
                [*self.found, *self._priors.candidates],
                rng.sample(self._board.everyone, size),
                rng,
                generations,
                _GENERALIST_BROOD,
                self._plan.widened(_GENERALIST_PATIENCE),
            )
            self._adopt([(population, Origin(None))])
        self._progress("breeding generalists", count, count)

    def _search_cluster(self, numbered: tuple[int, Cluster]) -> tuple[list[Genes], Origin]:
        number, cluster = numbered
        rng = self._plan.rng("cluster", number)
        candidates = self._priors.candidates
        seeds = rng.sample(candidates, min(len(candidates), 2 if self._complement else 16))
        members = rng.sample(cluster.members, len(cluster.members))
        if self._complement:
            # A sequence bred on a few members learns their quirks; the neighbours keep it general.
            programs = members + cluster.padding(len(cluster.neighbours))
            seeds += self._portfolio.sequences
        else:
            programs = members
            seeds += [self._priors.graph.walk(self._plan.walk_length(rng), rng) for _ in range(8)]
        population = self._search(
            seeds,
            programs,
            rng,
            self._plan.scaled(_CLUSTER_GENERATIONS, 2),
            _CLUSTER_BROOD,
            self._plan.widened(_CLUSTER_PATIENCE),
        )
        return population, Origin(number, programs)

    def breed_for_clusters(self, clusters: Sequence[Cluster]) -> None:
        """Clusters go in waves, so that each wave knows what the earlier ones found."""
        numbered = list(enumerate(clusters))
        waves = min(_WAVES, len(clusters)) if self._complement else 1
        for wave in range(waves):
            task = f"breeding for clusters, wave {wave + 1} of {waves}"
            subjects = numbered[wave::waves]
            threads = self._plan.threads
            self._adopt(run_searches(self._search_cluster, subjects, threads, task, self._progress))
