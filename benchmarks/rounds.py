"""Plots the held-out gain of improved coresets against their trials, from their own records.

    python benchmarks/rounds.py instcount mine.json --plot docs/rounds.svg

Each coreset comes from `grace train --improve`, and gets a panel with a point for each round.
"""

import argparse
from pathlib import Path

from grace.bench.canvas import canvas, svg
from grace.coreset import shipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coresets", nargs="+", help="names or files")
    parser.add_argument("--plot", type=Path, required=True)
    options = parser.parse_args()
    with canvas(3) as figure:
        [panels] = figure.subplots(ncols=len(options.coresets), squeeze=False)
        for name, axes in zip(options.coresets, panels, strict=True):
            if not (curve := shipped.find(name).curve):
                parser.error(f"{name} has not been improved in rounds")
            millions = [point.trials / 1e6 for point in curve]
            axes.plot(millions, [point.validation_gain for point in curve], marker=".")
            axes.set(title=name, xlabel="Training trials, millions")
            axes.grid(alpha=0.25)
        panels[0].set_ylabel("Gain on held-out packages, percent")
        options.plot.write_bytes(svg(figure))


if __name__ == "__main__":
    main()
