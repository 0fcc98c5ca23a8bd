"""Stage 2: embed programs so that those which respond alike lie close, then cluster them.

The encoder reads Autophase features. A program's positive is the one whose response to the five
standard levels is nearest by cosine, and the loss is NT-Xent on a projection head's output.
"""

import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from autograd.scipy.special import logsumexp
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize
from threadpoolctl import threadpool_limits

from grace.core.outcome import Measured
from grace.core.trial import Evaluator, Program, Trial
from grace.training.network import Layers, feature_shares, forward, new_layers
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import Matrix

LEVELS = tuple((f"default<O{level}>",) for level in "123sz")
_COMPONENTS = 8
_ENCODER = (64, 32)
_PROJECTION = (32, 16)
_TAU = 0.2
_BATCH = 128
_STEPS = 600


@dataclass(frozen=True)
class Cluster:
    """`neighbours` are the other programs, nearest to the centroid first."""

    members: list[int]
    neighbours: list[int]

    def padding(self, size: int) -> list[int]:
        """The neighbours that bring the members up to `size` programs."""
        return self.neighbours[: max(0, size - len(self.members))]


def response_vectors(instcount: Evaluator, programs: Sequence[Program]) -> Matrix:
    """Percent of instructions removed by each level. A level that fails counts as no response."""
    trials = [Trial(program, level) for program in programs for level in LEVELS]
    responses = [
        100 * (1 - outcome.cost / trial.program.facts.instructions)
        if isinstance(outcome, Measured)
        else 0.0
        for trial, outcome in zip(trials, instcount.measure(trials), strict=True)
    ]
    return np.array(responses).reshape(len(programs), len(LEVELS))


def positives(responses: Matrix) -> NDArray[np.intp]:
    search = NearestNeighbors(n_neighbors=1, metric="cosine").fit(responses)
    nearest: NDArray[np.intp] = search.kneighbors(return_distance=False)[:, 0]
    return nearest


def nt_xent(projected: Any, tau: float = _TAU) -> Any:
    """The loss of 2N rows, of which row i and row N + i are a positive pair."""
    count = len(projected)
    unit = projected / anp.sqrt(anp.sum(projected**2, axis=1, keepdims=True) + 1e-12)
    similarity = anp.dot(unit, unit.T) / tau
    partners = np.roll(np.eye(count), count // 2, axis=1)
    others = logsumexp(similarity - 1e9 * np.eye(count), axis=1)
    return anp.mean(others - anp.sum(similarity * partners, axis=1))


def embedding_of(kind: str, features: Matrix, responses: Matrix, seed: int) -> Matrix:
    """The learned embedding, or one of the plainer ones that it is compared with."""
    # Threads sum in varying order, and one rounding error can move a program to another cluster.
    with threadpool_limits(1):
        if kind == "learned":
            return _learn_embedding(features, responses, seed)
        if kind == "random":
            return np.random.default_rng(seed).normal(size=(len(features), _ENCODER[-1]))
        inputs = StandardScaler().fit_transform(feature_shares(features))
        components = min(_COMPONENTS, *inputs.shape)
        return np.array(
            PCA(components, random_state=seed).fit_transform(inputs) if kind == "pca" else inputs
        )


def _learn_embedding(features: Matrix, responses: Matrix, seed: int) -> Matrix:
    inputs = StandardScaler().fit_transform(feature_shares(features))
    partner = positives(responses)
    rng = np.random.default_rng(seed)

    def loss(networks: tuple[Layers, Layers], step: int) -> Any:
        anchors = rng.choice(len(inputs), min(_BATCH, len(inputs)), replace=False)
        batch = inputs[np.concatenate([anchors, partner[anchors]])]
        return nt_xent(forward(networks[1], forward(networks[0], batch)))

    start = (new_layers(inputs.shape[1], _ENCODER, rng), new_layers(_ENCODER[-1], _PROJECTION, rng))
    encoder, _ = adam(grad(loss), start, num_iters=_STEPS, step_size=2e-3)
    embeddings: Matrix = normalize(forward(encoder, inputs))
    return embeddings


def cluster_programs(embeddings: Matrix, k: int, seed: int, neighbours: int) -> list[Cluster]:
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct programs than k
        means = KMeans(k, n_init=4, random_state=seed).fit(embeddings)
        distances = means.transform(embeddings)
    clusters = []
    for label in np.unique(means.labels_):
        nearest = np.argsort(distances[:, label], kind="stable")
        inside = means.labels_[nearest] == label
        clusters.append(Cluster(nearest[inside].tolist(), nearest[~inside][:neighbours].tolist()))
    return clusters


@dataclass
class Atlas:
    """A run's programs in its embedding, which is made when it is first clustered."""

    programs: Sequence[Program]
    features_of: Callable[[Sequence[Program]], Sequence[Sequence[int]]]
    instcount: Evaluator
    plan: TrainingPlan

    @property
    def _seed(self) -> int:
        return self.plan.seed % 2**32

    @functools.cached_property
    def _embeddings(self) -> Matrix:
        features = np.array(self.features_of(self.programs), dtype=np.float64)
        responses = response_vectors(self.instcount, self.programs)
        return embedding_of(self.plan.embedding, features, responses, self._seed)

    def clusters(self, count: int, neighbours: int) -> list[Cluster]:
        return cluster_programs(self._embeddings, count, self._seed, neighbours)
