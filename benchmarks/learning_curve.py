"""What more training brings on the held-out packages of a corpus, until it brings no more.

    python benchmarks/learning_curve.py CORPUS_DIR WORK_DIR [--plot FILE.svg] -- -k 100 --polish

It runs `grace train` at each effort in turn, with the options after `--`, and leaves each coreset
in WORK_DIR. The curve is flat once a step adds two standard errors or less. The same command
resumes a killed run. "Random" is the same coreset with its genes shuffled among its sequences.
"""

import argparse
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from measuring import GRACE, mean_and_error, print_header, print_row
from splits import held_out_board
from validation import shuffled

from grace import config
from grace.bench.canvas import canvas, svg
from grace.coreset import shipped
from grace.coreset.format import Coreset
from grace.engine.opening import open_engine
from grace.toolchain import discovery
from grace.training import trainer

HEAD = 10


class Point(NamedTuple):
    """The gains are in percent, one for each held-out module."""

    trials: int
    gains: list[float]
    head_gains: list[float]
    random_gains: list[float]


def trained(effort: str, options: argparse.Namespace) -> Coreset:
    path = options.work_dir / f"{options.objective}-{effort}.json"
    if not path.exists():
        words = ["--objective", options.objective, "--llvm", options.llvm, "--effort", effort]
        words += ["--work-dir", options.work_dir, "-o", path, *options.training]
        command = [*GRACE, "train", options.corpus, *words]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return shipped.find(str(path))


def scored(coreset: Coreset, options: argparse.Namespace) -> Point:
    with open_engine(config.load({}), discovery.select(options.llvm), options.work_dir) as engine:
        board = held_out_board(engine, options.corpus, options.objective)
        sequences = coreset.bare_sequences
        sets = (sequences, sequences[:HEAD], shuffled(coreset).bare_sequences)
        return Point(coreset.training.trials, *(trainer.best_gains(board, some) for some in sets))


def plot(points: list[Point], path: Path) -> None:
    trials, *lines = zip(*points, strict=True)
    with canvas(3.6) as figure:
        axes = figure.subplots()
        for name, line in zip(("Coreset", f"Its first {HEAD}", "Random"), lines, strict=True):
            axes.semilogx(trials, list(map(statistics.fmean, line)), marker="o", label=name)
        axes.set(xlabel="Training trials", ylabel="Gain on held-out packages, percent")
        axes.grid(alpha=0.25)
        figure.legend(loc="outside right upper", frameon=False)
        path.write_bytes(svg(figure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("training", nargs="*", help="options of grace train")
    parser.add_argument("--efforts", default="0.25,1,4,16,64")
    parser.add_argument("--least-trials", type=int, default=0, help="go on to these, even if flat")
    parser.add_argument("--objective", default="instcount")
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_intermixed_args()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    print_header("Effort", "Trials", "Gain", f"First {HEAD}", "Random", "Step", "Standard error")
    points: list[Point] = []
    for effort in options.efforts.split(","):
        point = scored(trained(effort, options), options)
        before = points[-1].gains if points else [0.0] * len(point.gains)
        step, error = mean_and_error([a - b for a, b in zip(point.gains, before, strict=True)])
        points.append(point)
        print_row(effort, point.trials, *map(statistics.fmean, point[1:]), step, error)
        if options.plot:
            plot(points, options.plot)
        is_flat = len(points) > 1 and step <= 2 * error
        if is_flat and point.trials >= options.least_trials:
            break


if __name__ == "__main__":
    main()
