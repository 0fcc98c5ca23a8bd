"""The genetic algorithm of CompTuner's comparison (after Garciarena and Santana 2016)."""

import numpy as np

from grace.bench.space import Points, Searcher

_LEAST_POPULATION = 4


class Ga(Searcher):
    """Its sources use populations from 4 to 100. Here it is the root of the limit."""

    def explore(self) -> None:
        size = max(_LEAST_POPULATION, round(self.problem.remaining**0.5))
        population = self.space.random(self.rng, size)
        while self.problem.remaining:
            scores = np.array(self.measure(population))
            parents = population[np.argsort(-scores, kind="stable")[: size // 2]]  # NaN sorts last
            population = np.array([self._child(parents) for _ in range(size)])

    def _child(self, parents: Points) -> Points:
        first, second = parents[self.rng.integers(len(parents), size=2)]
        cut, mutated = self.rng.integers(self.space.size, size=2)
        child: Points = np.concatenate([first[:cut], second[cut:]])
        child[mutated] = (
            child[mutated] + self.rng.integers(1, self.space.arity)
        ) % self.space.arity
        return child
