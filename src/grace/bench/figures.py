"""The report's pictures, as SVG."""

import io
import itertools
import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from grace.bench.summary import Standing
from grace.training.embedding import cluster_programs, embed
from grace.training.scoreboard import Matrix

# Names come from users, and a $ in one must not start a formula. The salt makes output repeatable.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "grace", "font.size": 9}
_MOST_CLUSTERS = 10
_LEAST_SECONDS = 0.005


def _svg(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


def gain_against_time(standings: Sequence[Standing], baseline: str) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = Figure((7.5, 4.2), layout="constrained")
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
        return _svg(figure)


def clusters(features: Matrix, responses: Matrix, suites: Sequence[str], seed: int) -> bytes:
    """The programs in the plane of their learned embedding: colour by cluster, shape by suite."""
    count = min(_MOST_CLUSTERS, math.isqrt(len(suites)))
    places = PCA(2, random_state=seed).fit_transform(embed(features, responses, seed))
    labels = np.zeros(len(suites), dtype=int)
    for label, cluster in enumerate(cluster_programs(features, responses, count, seed, 0)):
        labels[cluster.members] = label
    with matplotlib.rc_context(_STYLE):
        figure = Figure((7.5, 4.2), layout="constrained")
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
        return _svg(figure)
