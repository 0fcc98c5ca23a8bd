"""Predicted cycles saved against `opt -O3` on the paper's test suites.

    python benchmarks/cycles.py SUITES_DIR [--every 4] [--top 100,1000]

Run it only to report on a coreset, never to choose one. It uses the result cache, so it resumes.
"""

import argparse
import statistics
from pathlib import Path

from measuring import print_header, print_row

import grace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--every", type=int, default=4, help="take every Nth program of a suite")
    parser.add_argument("--top", default="100,1000")
    parser.add_argument("--llvm", default="18")
    options = parser.parse_args()
    suites = sorted(path for path in options.suites.iterdir() if path.is_dir())
    programs = [p for suite in suites for p in sorted(suite.glob("*.[lb][lc]"))[:: options.every]]
    print_header("Sequences", *(suite.name for suite in suites), "Mean", "Programs")
    for top in map(int, options.top.split(",")):
        records = grace.tune(programs, objective="cycles", top=top, llvm=options.llvm)
        gains = {Path(r.input): 100 * r.gain for r in records if isinstance(r, grace.Tuned)}
        means = [statistics.fmean(g for p, g in gains.items() if p.parent == s) for s in suites]
        print_row(top, *means, statistics.fmean(means), f"{len(gains)} of {len(programs)}")
        for record in records:
            if isinstance(record, grace.Failed):
                print(record.error)


if __name__ == "__main__":
    main()
