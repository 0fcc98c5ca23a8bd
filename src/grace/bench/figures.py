"""The report's pictures, as SVG."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import PCA

from grace.bench.canvas import canvas, svg
from grace.bench.summary import Standing
from grace.training.embedding import cluster_programs, embedding_of
from grace.training.scoreboard import Matrix

_MOST_CLUSTERS = 10
_LEAST_SECONDS = 0.005


def gain_against_time(standings: Sequence[Standing], baseline: str) -> bytes:
    with canvas() as figure:
        axes = figure.subplots()
        for standing, marker in zip(standings, itertools.cycle("osD^vP<>X")):
            below, above = (abs(end - standing.mean) for end in standing.interval)
            seconds = max(standing.seconds, _LEAST_SECONDS)
            axes.errorbar(
                seconds,
                standing.mean,
                [[below], [above]],
                fmt=marker,
                elinewidth=0.6,
                markersize=7,
                label=standing.method[-28:],
            )
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.set(xlabel="CPU seconds a program", ylabel=f"Gain over {baseline}, percent")
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right upper", frameon=False)
        return svg(figure)


def clusters(features: Matrix, responses: Matrix, suites: Sequence[str], seed: int) -> bytes:
    """The programs in the plane of their learned embedding: colour by cluster, shape by suite."""
    count = min(_MOST_CLUSTERS, math.isqrt(len(suites)))
    embeddings = embedding_of("learned", features, responses, seed)
    places = PCA(2, random_state=seed).fit_transform(embeddings)
    labels = np.zeros(len(suites), dtype=int)
    for label, cluster in enumerate(cluster_programs(embeddings, count, seed, 0)):
        labels[cluster.members] = label
    with canvas() as figure:
        axes = figure.subplots()
        for suite, marker in zip(dict.fromkeys(suites), itertools.cycle("osD^vP<>X")):
            own = np.array(suites) == suite
            axes.scatter(
                places[own, 0],
                places[own, 1],
                c=[f"C{label}" for label in labels[own]],
                marker=marker,
            )
            axes.scatter([], [], c="grey", marker=marker, label=suite[:28])
        axes.set(xticks=[], yticks=[])
        figure.legend(loc="outside right upper", frameon=False)
        return svg(figure)
