"""BOCA (Chen 2021): tries every setting of the variables that a forest finds most important."""

import itertools
import math

import numpy as np

from grace.bench.methods.forest import MOST_CANDIDATES, Forest
from grace.bench.space import Points, Searcher

_IMPORTANT = 8
_COMPLETIONS = 256
_OFFSET, _SCALE, _DECAY = 20, 10, 0.5


class Boca(Searcher):
    def explore(self) -> None:
        self.start(2)
        while self.problem.remaining:
            forest = Forest(self.space.by_gene(np.array(self.points)), self.scores, self.rng)
            candidates = self.unseen(self._candidates(forest.most_important(_IMPORTANT)))
            promise = forest.expected_improvement(self.space.by_gene(candidates))
            self.measure(candidates[[promise.argmax()]])

    def _candidates(self, important: Points) -> Points:
        settings = np.array(list(itertools.product((0, 1), repeat=len(important))))
        completions = _COMPLETIONS * _DECAY ** ((max(0, len(self.points) - _OFFSET) / _SCALE) ** 2)
        settings = np.repeat(
            settings, min(1 + math.floor(completions), MOST_CANDIDATES // len(settings)), axis=0
        )
        if self.space.is_mask:
            shares = self.rng.random((len(settings), 1))
            points = (self.rng.random((len(settings), self.space.size)) < shares).astype(np.int64)
            points[:, important] = settings
            return points
        # A gene that is on stands where it does in the best point, or else anywhere.
        points = self.space.random(self.rng, len(settings))
        points[np.isin(points, important)] = self.space.empty
        [places] = self.space.by_gene(self.points[int(np.argmax(self.scores))][None])
        for gene, is_on in zip(important, settings.T, strict=True):
            [rows] = is_on.nonzero()
            anywhere = self.rng.integers(self.space.size, size=len(rows))
            points[rows, places[gene] - 1 if places[gene] else anywhere] = gene
        return points
