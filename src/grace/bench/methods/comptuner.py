"""CompTuner (Zhu 2024): learns a forest from chosen samples, then searches it with a swarm."""

import numpy as np
from scipy.special import expit

from grace.bench.methods.forest import MOST_CANDIDATES, Forest
from grace.bench.space import Points, Searcher
from grace.training.scoreboard import Matrix

_MOST_SAMPLES = 50
_TOLERANCE = 0.05
_INERTIA, _PULL, _TOP_SPEED = 0.6, 2, 10


class CompTuner(Searcher):
    def explore(self) -> None:
        samples = min(_MOST_SAMPLES, self.problem.remaining // 2)
        self.start(2)
        while len(self.points) < samples and self.problem.remaining:
            self._sample()
        if self.problem.remaining:
            self._swarm(self._forest())

    def _forest(self) -> Forest:
        return Forest(self.space.by_gene(np.array(self.points)), self.scores, self.rng)

    def _sample(self) -> None:
        forest = self._forest()
        candidates = self.unseen(self.space.random(self.rng, MOST_CANDIDATES))
        promise = forest.expected_improvement(self.space.by_gene(candidates))
        chosen = candidates[[promise.argmax()]]
        [score] = self.measure(chosen)
        gaps = promise.max() - promise
        if (
            abs(forest.predict(self.space.by_gene(chosen))[0] - score) > _TOLERANCE * score
            and gaps.any()
        ):
            self.measure(candidates[[self.rng.choice(len(gaps), p=gaps / gaps.sum())]])

    def _swarm(self, forest: Forest) -> None:
        particles = np.array(self.points)
        own, own_scores = particles.copy(), np.array(self.scores)
        speeds = self.rng.uniform(-_TOP_SPEED, _TOP_SPEED, self._bits(particles).shape)
        pulls = np.full((len(particles), 2), float(_PULL))
        while self.problem.remaining:
            best, best_score = self.points[int(np.argmax(self.scores))], max(self.scores)
            weights = pulls * self.rng.random(pulls.shape)
            here = self._bits(particles)
            speeds = _INERTIA * speeds + weights[:, :1] * (self._bits(own) - here)
            speeds = (speeds + weights[:, 1:] * (self._bits(best[None]) - here)).clip(
                -_TOP_SPEED, _TOP_SPEED
            )
            particles = self._draw(speeds)
            predicted = forest.predict(self.space.by_gene(particles))
            improved = predicted > own_scores
            own[improved], own_scores[improved] = particles[improved], predicted[improved]
            top = self.unseen(particles[np.argsort(-predicted, kind="stable")])[:1]
            pulls[:] = _PULL
            if not self.measure(top)[0] > best_score:
                bits = self._bits(particles)
                likeness = bits @ self._bits(top)[0] / np.maximum(np.linalg.norm(bits, axis=1), 1)
                pulls[np.arange(len(pulls)), (likeness > likeness.mean()).astype(int)] *= 2

    def _bits(self, points: Points) -> Matrix:
        """A slot is a group of bits, of which one is on."""
        bits = points if self.space.is_mask else np.eye(self.space.arity)[points]
        return np.array(bits, dtype=np.float64).reshape(len(points), -1)

    def _draw(self, speeds: Matrix) -> Points:
        if self.space.is_mask:
            return np.array(self.rng.random(speeds.shape) < expit(speeds), dtype=np.int64)
        # The softmax is to a group what the sigmoid is to a bit; larger groups need a sharper one.
        logits = speeds.reshape(len(speeds), self.space.size, -1) * np.log2(self.space.arity)
        return np.array(
            (logits + self.rng.gumbel(size=logits.shape)).argmax(axis=2), dtype=np.int64
        )
