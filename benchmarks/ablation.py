"""What each addition to the paper's method brings, on the held-out packages of a corpus.

    python benchmarks/ablation.py CORPUS_DIR WORK_DIR [-k 10] [--effort 0.15]

"Cost" is the time of the passes that the coreset runs, shared prefixes counted once, in runs of
default<Oz>.
"""

import argparse
import statistics
from pathlib import Path

from measuring import print_header, print_row

import grace
from grace.core import catalogue
from grace.coreset.format import Coreset
from grace.corpus.index import read_index
from grace.training.plan import ADDITIONS


def pass_cost(coreset: Coreset) -> float:
    prefixes = {e.genes[:n] for e in coreset.sequences for n in range(1, len(e.genes) + 1)}
    return catalogue.cost(prefix[-1] for prefix in prefixes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--effort", type=float, default=0.15)
    options = parser.parse_args()
    held_out = [options.corpus / m.path for m in read_index(options.corpus).modules if m.validation]
    variants = {"all additions": {}, "the paper's method": {"method": "paper"}}
    variants |= {f"without {name}": {"without": [name]} for name in sorted(ADDITIONS)}
    common = {"objective": "instcount", "llvm": 18}
    print_header(
        "Method", "Gain", "Gain of the first 3", "Cost", "Median length", "Training trials"
    )
    for name, variant in variants.items():
        path = options.work_dir / f"{name}.json"
        coreset = grace.train(
            options.corpus,
            path,
            k=options.k,
            effort=options.effort,
            work_dir=options.work_dir,
            **common,
            **variant,
        )
        head = grace.tune(held_out, coreset=path, top=3, refine="none", **common)
        print_row(
            name,
            coreset.training.validation_gain,
            100 * statistics.fmean(record.gain for record in head),
            pass_cost(coreset),
            statistics.median_low(len(entry.genes) for entry in coreset.sequences),
            coreset.training.trials,
        )


if __name__ == "__main__":
    main()
