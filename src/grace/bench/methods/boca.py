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
            forest = Forest(self.points, self.scores, self.rng)
            candidates = self.unseen(self._candidates(forest.most_important(_IMPORTANT)))
            self.measure(candidates[[forest.expected_improvement(candidates).argmax()]])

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
        else:  # a slot has too many values to list: it is "on" as in the best point, or random
            points = self.space.random(self.rng, len(settings))
            best = self.points[int(np.argmax(self.scores))]
            points[:, important] = np.where(settings, best[important], points[:, important])
        return points
