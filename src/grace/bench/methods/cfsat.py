"""CFSAT (Pan 2025): clusters programs by their synergistic pairs, and searches a cluster's graph.

Its predictor here reads Autophase features, not a program graph, and its population fits the limit.
"""

import math
import random
import warnings

import msgspec
import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction import DictVectorizer

from grace.bench.method import Lessons, Method, Problem
from grace.bench.methods import predictor
from grace.core.catalogue import Genes, normal
from grace.training.scoreboard import Matrix, run_searches
from grace.training.synergy import Pair, synergies

_PROGRAMS, _CLUSTERS, _WALKS = 19_600, 100, 100
_SHORTEST, _LONGEST = 4, 20
_TEMPERATURE = 0.002
_PARENT_SHARE, _MUTATION_RATE, _TRIES = 0.1, 0.5, 10
Successors = dict[str, list[str]]


class SynergyCluster(msgspec.Struct, frozen=True):
    graph: Successors
    walks: list[Genes]


class CfsatModel(msgspec.Struct, frozen=True):
    clusters: list[SynergyCluster]
    network: predictor.Network


def _walk(graph: Successors, rng: random.Random) -> Genes:
    path, length = [rng.choice(list(graph))], rng.randint(_SHORTEST, _LONGEST)
    while len(path) < length and path[-1] in graph:
        path.append(rng.choice(graph[path[-1]]))
    return tuple(path)


class Cfsat(Method):
    model_type = CfsatModel

    @classmethod
    def learn(cls, lessons: Lessons) -> CfsatModel:
        board, rng = lessons.board, random.Random(lessons.seed)
        programs = rng.sample(
            board.everyone, min(len(board.programs), lessons.scaled(_PROGRAMS, 12))
        )

        def reductions(program: int) -> dict[Pair, float]:
            own = board.fork()
            count = min(len(lessons.genes), lessons.scaled(len(lessons.genes), 12))
            first = random.Random(f"{lessons.seed} {program}").sample(lessons.genes, count)
            pairs = synergies(own, program, lessons.genes, tuple(first))
            untouched, *gains = own.gains([(), *map(normal, pairs)], [program])[:, 0]
            return {
                p: (g - untouched) / (100 - untouched) for p, g in zip(pairs, gains, strict=True)
            }

        found = run_searches(reductions, programs, lessons.threads, "cfsat", lessons.progress)
        rows = [{"": 0.0, **{" ".join(pair): v for pair, v in some.items()}} for some in found]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct programs than k
            means = KMeans(
                min(_CLUSTERS, math.isqrt(len(programs))), random_state=lessons.seed % 2**32
            )
            labels = means.fit_predict(DictVectorizer(sparse=False).fit_transform(rows))
        clusters = []
        for label in np.unique(labels):
            graph: Successors = {}
            for a, b in sorted(
                {pair for n in np.flatnonzero(labels == label) for pair in found[n]}
            ):
                graph.setdefault(a, []).append(b)
            graph = graph or {gene: list(lessons.genes) for gene in lessons.genes}
            walks = dict.fromkeys(_walk(graph, rng) for _ in range(4 * _WALKS))
            clusters.append(SynergyCluster(graph, list(walks)[:_WALKS]))
        labelled = lessons.scaled(_WALKS, 16)

        def best_of_walks(cluster: SynergyCluster) -> Matrix:
            walks = list(map(normal, cluster.walks[:labelled]))
            best: Matrix = np.fmax.reduce(board.gains(walks, programs))
            return best

        gains = run_searches(best_of_walks, clusters, 1, "cfsat, scoring", lessons.progress)
        return CfsatModel(
            clusters, predictor.fit(lessons, programs, np.array(gains).T, _TEMPERATURE)
        )

    def search(self, problem: Problem) -> None:
        rng = random.Random(problem.seed)
        cluster = self.model.clusters[self.model.network.ranking(problem.features())[0]]
        size = min(_WALKS, max(4, problem.remaining // 4))
        population = cluster.walks[:size]
        while problem.remaining:
            ranking = np.argsort(-np.array(problem.scores(population)), kind="stable")
            parents = [population[n] for n in ranking[: max(2, round(_PARENT_SHARE * size))]]
            population = [_mutated(_crossed(parents, rng), cluster.graph, rng) for _ in range(size)]


def _crossed(parents: list[Genes], rng: random.Random) -> Genes:
    for _ in range(_TRIES):
        first, second = rng.choices(parents, k=2)
        if shared := sorted(set(first) & set(second)):
            gene = rng.choice(shared)
            return first[: first.index(gene)] + second[second.index(gene) :]
    return first


def _mutated(sequence: Genes, graph: Successors, rng: random.Random) -> Genes:
    forks = [at for at, gene in enumerate(sequence) if len(graph.get(gene, ())) > 1]
    if not forks or rng.random() >= _MUTATION_RATE:
        return sequence
    path = list(sequence[: rng.choice(forks) + 1])
    while path[-1] in graph and (following := rng.choice(graph[path[-1]])) not in path:
        path.append(following)
    return tuple(path)
