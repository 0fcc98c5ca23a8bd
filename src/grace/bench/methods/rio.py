"""Random iterative optimisation (Chen 2012): independent random points."""

from grace.bench.space import Searcher


class Rio(Searcher):
    def explore(self) -> None:
        while self.problem.remaining:
            self.measure(self.unseen(self.space.random(self.rng, self.problem.remaining)))
