"""Stage 2: embed programs so that those which respond alike lie close, then cluster them.

The encoder reads Autophase features. A program's positive is the one whose response to the five
standard levels is nearest by cosine, and the loss is NT-Xent on a projection head's output.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from autograd.scipy.special import logsumexp
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize
from threadpoolctl import threadpool_limits

from grace.core.outcome import Measured
from grace.core.trial import Evaluator, Program, Trial
from grace.training.scoreboard import Matrix

LEVELS = tuple((f"default<O{level}>",) for level in "123sz")
_TOTAL_INSTRUCTIONS = 51
_ENCODER = (64, 32)
_PROJECTION = (32, 16)
_TAU = 0.2
_BATCH = 128
_STEPS = 600
Layers = list[tuple[Any, Any]]


@dataclass(frozen=True)
class Cluster:
    """`neighbours` are the other programs, nearest to the centroid first."""

    members: list[int]
    neighbours: list[int]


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


def _forward(layers: Layers, values: Any) -> Any:
    for weights, bias in layers[:-1]:
        values = anp.maximum(0, anp.dot(values, weights) + bias)
    weights, bias = layers[-1]
    return anp.dot(values, weights) + bias


def _layers(inputs: int, widths: tuple[int, ...], rng: np.random.Generator) -> Layers:
    shapes = zip((inputs, *widths), widths, strict=False)
    return [(rng.normal(0, (2 / a) ** 0.5, (a, b)), np.zeros(b)) for a, b in shapes]


def embed(features: Matrix, responses: Matrix, seed: int) -> Matrix:
    totals = features[:, [_TOTAL_INSTRUCTIONS]]
    shares = features / totals
    shares[:, _TOTAL_INSTRUCTIONS] = np.log(totals[:, 0])  # its share is always one
    inputs = StandardScaler().fit_transform(shares)
    partner = positives(responses)
    rng = np.random.default_rng(seed)

    def loss(networks: tuple[Layers, Layers], step: int) -> Any:
        anchors = rng.choice(len(inputs), min(_BATCH, len(inputs)), replace=False)
        batch = inputs[np.concatenate([anchors, partner[anchors]])]
        return nt_xent(_forward(networks[1], _forward(networks[0], batch)))

    start = (_layers(inputs.shape[1], _ENCODER, rng), _layers(_ENCODER[-1], _PROJECTION, rng))
    encoder, _ = adam(grad(loss), start, num_iters=_STEPS, step_size=2e-3)
    embeddings: Matrix = normalize(_forward(encoder, inputs))
    return embeddings


def cluster_programs(
    features: Matrix, responses: Matrix, k: int, seed: int, neighbours: int
) -> list[Cluster]:
    # Threads sum in varying order, and one rounding error can move a program to another cluster.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct programs than k
        embeddings = embed(features, responses, seed)
        means = KMeans(k, n_init=4, random_state=seed).fit(embeddings)
        distances = means.transform(embeddings)
    clusters = []
    for label in np.unique(means.labels_):
        nearest = np.argsort(distances[:, label], kind="stable")
        inside = means.labels_[nearest] == label
        clusters.append(Cluster(nearest[inside].tolist(), nearest[~inside][:neighbours].tolist()))
    return clusters
