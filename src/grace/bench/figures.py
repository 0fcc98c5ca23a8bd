"""The report's pictures, as SVG."""

import io
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


@contextmanager
def canvas(inches_high: float = 4.2) -> Iterator[Figure]:
    """A figure as wide as a page. Its style holds only inside the block, so call `svg` there."""
    with matplotlib.rc_context(_STYLE):
        yield Figure((7.5, inches_high), layout="constrained")


def svg(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()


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
    places = PCA(2, random_state=seed).fit_transform(embed(features, responses, seed))
    labels = np.zeros(len(suites), dtype=int)
    for label, cluster in enumerate(cluster_programs(features, responses, count, seed, 0)):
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
