"""The surrogate that BOCA and CompTuner share: a random forest, and expected improvement."""

from collections.abc import Sequence

import numpy as np
import sklearn
from scipy.stats import norm
from sklearn.tree import DecisionTreeRegressor

from grace.bench.space import Points
from grace.training.scoreboard import Matrix

# Their sources rank up to 65,000 and 30,000 candidates a round, which would be most of their time.
MOST_CANDIDATES = 4096
_TREES = 100


class Forest:
    """Trees on bootstrap samples. On so few points, scikit-learn's own forest spends half of its
    time on checks, which would count against the method."""

    def __init__(
        self, points: Sequence[Points] | Points, scores: Sequence[float], rng: np.random.Generator
    ) -> None:
        self._best = max(scores)
        inputs, targets = np.array(points, dtype=np.float32), np.array(scores)
        state = np.random.RandomState(rng.integers(2**32))
        draws = rng.multinomial(len(scores), [1 / len(scores)] * len(scores), _TREES)
        with sklearn.config_context(skip_parameter_validation=True):
            self._trees = [
                DecisionTreeRegressor(random_state=state)
                .fit(inputs, targets, sample_weight=weights, check_input=False)
                .tree_
                for weights in draws.astype(np.float64)
            ]

    def most_important(self, count: int) -> Points:
        importances = np.sum([tree.compute_feature_importances() for tree in self._trees], axis=0)
        return np.argsort(-importances, kind="stable")[:count]

    def _votes(self, points: Points) -> Matrix:
        inputs = np.ascontiguousarray(points, dtype=np.float32)
        return np.array([tree.predict(inputs).ravel() for tree in self._trees])

    def predict(self, points: Points) -> Matrix:
        means: Matrix = self._votes(points).mean(axis=0)
        return means

    def expected_improvement(self, points: Points) -> Matrix:
        votes = self._votes(points)
        lead, spread = votes.mean(axis=0) - self._best, votes.std(axis=0)
        z = lead / np.maximum(spread, 1e-12)
        return np.where(spread > 0, lead * norm.cdf(z) + spread * norm.pdf(z), 0)
