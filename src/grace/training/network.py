"""Small networks: plain ReLU layers over Autophase features, differentiated by autograd."""

from collections.abc import Sequence
from typing import Any

import autograd.numpy as anp
import numpy as np

from grace.training.scoreboard import Matrix

Layers = list[tuple[Any, Any]]
_TOTAL_INSTRUCTIONS = 51


def new_layers(inputs: int, widths: Sequence[int], rng: np.random.Generator) -> Layers:
    shapes = zip((inputs, *widths), widths, strict=False)
    return [(rng.normal(0, (2 / a) ** 0.5, (a, b)), np.zeros(b)) for a, b in shapes]


def forward(layers: Layers, values: Any) -> Any:
    for weights, bias in layers[:-1]:
        values = anp.maximum(0, anp.dot(values, weights) + bias)
    weights, bias = layers[-1]
    return anp.dot(values, weights) + bias


def feature_shares(features: Matrix) -> Matrix:
    """Each row's features over its instruction count, whose own place holds its logarithm."""
    totals = np.maximum(features[:, [_TOTAL_INSTRUCTIONS]], 1)
    shares: Matrix = features / totals
    shares[:, _TOTAL_INSTRUCTIONS] = np.log(totals[:, 0])
    return shares
