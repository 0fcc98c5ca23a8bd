"""The network of Coreset-NVP and CFSAT: from a program's features to the promise of each choice."""

from collections.abc import Sequence
from typing import Any

import autograd.numpy as anp
import msgspec
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam
from autograd.scipy.special import logsumexp
from scipy.special import softmax

from grace.bench.method import Lessons
from grace.training.network import Layers, feature_shares, forward, new_layers
from grace.training.scoreboard import Matrix

HIDDEN = (256, 256)
_STEPS, _BATCH, _RATE, _WEIGHT_DECAY = 10_000, 256, 5e-4, 1e-5


class Network(msgspec.Struct, frozen=True):
    """Weights as plain numbers, so that a model file is only data."""

    layers: list[tuple[list[list[float]], list[float]]]

    @classmethod
    def of(cls, layers: Layers) -> "Network":
        return cls([(w.round(5).tolist(), b.round(5).tolist()) for w, b in layers])

    def arrays(self) -> Layers:
        return [(np.array(weights), np.array(bias)) for weights, bias in self.layers]

    def ranking(self, features: Sequence[int]) -> list[int]:
        [promise] = forward(self.arrays(), feature_shares(np.array([features], dtype=np.float64)))
        return list(map(int, np.argsort(-promise, kind="stable")))


def log_softmax(logits: Any) -> Any:
    return logits - logsumexp(logits, axis=1, keepdims=True)


def fit(lessons: Lessons, programs: Sequence[int], gains: Matrix, temperature: float) -> Network:
    """`gains` has a row of percentages a program. The loss is cross-entropy on their softmax."""
    rng = np.random.default_rng(lessons.seed)
    inputs = feature_shares(np.array([lessons.features[p] for p in programs], dtype=np.float64))
    targets = softmax(np.nan_to_num(gains, nan=-100) / 100 / temperature, axis=1)

    def loss(layers: Layers, step: int) -> Any:
        batch = rng.permutation(len(inputs))[:_BATCH]
        error = -anp.mean(
            anp.sum(targets[batch] * log_softmax(forward(layers, inputs[batch])), axis=1)
        )
        return error + _WEIGHT_DECAY * sum(anp.sum(weights**2) for weights, _ in layers)

    start = new_layers(inputs.shape[1], (*HIDDEN, gains.shape[1]), rng)
    return Network.of(
        adam(grad(loss), start, num_iters=lessons.scaled(_STEPS, 200), step_size=_RATE)
    )
