"""When and by which stage a search saved its bytes, as its log tells.

The log has the search's estimates. Their steps are counted back from what the image really saved,
so the first stage takes up their error.
"""

import re
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grace.bench.canvas import canvas, svg

_NOTE = re.compile(r"^(\S+ \S+) \[\d+\] \S+: after (\w+) and \d+ trials, the best is (\d+)", re.M)
STAGES = {
    "NarrowTables": "Tables",
    "DecideInlining": "Inlining",
    "ChooseOptions": "Options",
    "ClimbByFunction": "Tails",
}
SEQUENCES = "Sequences"


class Step(NamedTuple):
    """The `gain` in percent so far, after a stage that ended so many plain `builds` in."""

    stage: str
    builds: float
    gain: float


def steps(log: str, baseline: int, tuned: int, build_s: float) -> list[Step]:
    notes, start = _NOTE.findall(log), datetime.fromisoformat(log[:23])
    return [
        Step(
            STAGES.get(stage, SEQUENCES),
            (datetime.fromisoformat(time) - start).total_seconds() / build_s,
            100 * (baseline - tuned - int(best) + int(notes[-1][2])) / baseline,
        )
        for time, stage, best in notes
    ]


def by_stage(runs: Sequence[Sequence[Step]]) -> list[float]:
    """The mean gain of the sequences, and then of each of the `STAGES`."""
    gains = Counter()
    for run in runs:
        for step, before in zip(run, [0, *(step.gain for step in run)], strict=False):
            gains[step.stage] += (step.gain - before) / len(runs)
    return [float(gains[stage]) for stage in (SEQUENCES, *STAGES.values())]


def _gain_at(run: Sequence[Step], builds: float) -> float:
    return max([0, *(step.gain for step in run if step.builds <= builds)])


def plot(groups: Mapping[str, Sequence[Sequence[Step]]], path: Path) -> None:
    """A line for the mean of each group of runs. A stage's gain counts once it has ended."""
    with canvas(3.6) as figure:
        axes = figure.subplots()
        for name, runs in sorted(groups.items()):
            times = np.linspace(0, 1.02 * max(step.builds for run in runs for step in run), 200)
            means = [statistics.fmean(_gain_at(run, time) for run in runs) for time in times]
            axes.step(times, means, where="post", label=name)
        axes.set(xlabel="Time on one core, in plain builds", ylabel="Flash saved, percent")
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right upper", frameon=False)
        path.write_bytes(svg(figure))
