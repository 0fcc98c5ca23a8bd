"""The surrogate that BOCA and CompTuner share: a random forest, and expected improvement."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor

from grace.bench.space import Points
from grace.training.scoreboard import Matrix

# Their sources rank up to 65,000 and 30,000 candidates a round, which would be most of their time.
MOST_CANDIDATES = 4096


class Forest:
    def __init__(
        self, points: Sequence[Points], scores: Sequence[float], rng: np.random.Generator
    ) -> None:
        self._best = max(scores)
        self._model = RandomForestRegressor(random_state=int(rng.integers(2**32)))
        self._model.fit(np.array(points), scores)

    def most_important(self, count: int) -> Points:
        return np.argsort(-self._model.feature_importances_, kind="stable")[:count]

    def _votes(self, points: Points) -> Matrix:
        inputs = np.ascontiguousarray(points, dtype=np.float32)
        return np.array(
            [tree.predict(inputs, check_input=False) for tree in self._model.estimators_]
        )

    def predict(self, points: Points) -> Matrix:
        means: Matrix = self._votes(points).mean(axis=0)
        return means

    def expected_improvement(self, points: Points) -> Matrix:
        votes = self._votes(points)
        lead, spread = votes.mean(axis=0) - self._best, votes.std(axis=0)
        z = lead / np.maximum(spread, 1e-12)
        return np.where(spread > 0, lead * norm.cdf(z) + spread * norm.pdf(z), 0)
