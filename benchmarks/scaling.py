"""Time and memory at ten times the usual module size and input count, and on one very large unit.

    python benchmarks/scaling.py
    python benchmarks/scaling.py --large sqlite3.c [--builds 60]

The second table gives ten times the functions ten times the budget, for the whole search.
The budget for a large unit is the CPU time of so many plain compiles, on one core.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measuring import GRACE, gain, measure, print_header, print_row

from grace.toolchain import discovery

TUNE = [*GRACE, "tune", "--llvm", "18", "--no-cache", "--json"]
KERNELS = Path(__file__).parent.absolute() / "kernels"
BUDGET_PER_COPY_S = 0.75


def module(copies: int, tag: int) -> str:
    """That many renamed copies of three kernels."""
    names = ("search", "bfs", "edit_distance")
    parts = (
        f'#define {name} {name}_{tag}_{n}\n#include "{KERNELS / name}.c"\n#undef {name}\n'
        for n in range(copies)
        for name in names
    )
    return f'#include "{KERNELS}/kernels.h"\n{"".join(parts)}'


def tune_large(source: Path, builds: int) -> None:
    clang = discovery.select("18").tool("clang")
    plain = measure([clang, "-Oz", "-c", source, "-o", os.devnull]).cpu_s
    usage = measure([*TUNE, source, "--jobs", 1, "--budget", builds * plain])
    [record] = usage.records
    print_header("Plain CPU s", "CPU", "Largest process, MB", "Trials", "Failed", "Gain")
    costs = (plain, round(usage.cpu_s / plain), round(usage.peak_mb))
    sizes = (record["baseline"], record["tuned"])
    print_row(*costs, record["evaluations"], record["failures"], gain(*sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=Path, help="a source to tune, in place of the table")
    parser.add_argument("--builds", type=int, default=60)
    options = parser.parse_args()
    if options.large:
        tune_large(options.large, options.builds)
        return
    print_header("Inputs", "Functions each", "CPU s", "Largest process, MB")
    for inputs, copies in ((1, 20), (1, 200), (4, 4), (40, 4)):
        with tempfile.TemporaryDirectory() as scratch:
            for n in range(inputs):
                Path(scratch, f"{n}.c").write_text(module(copies, n))
            usage = measure([*TUNE, scratch, "--top", 3, "--refine", "none"])
        print_row(inputs, 3 * copies, usage.cpu_s, round(usage.peak_mb))
    print_header("Functions", "Budget, s", "CPU s", "Largest process, MB", "Gain")
    for copies in (20, 200):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "a.c").write_text(module(copies, 0))
            budget = copies * BUDGET_PER_COPY_S
            usage = measure([*TUNE, scratch, "--jobs", 1, "--budget", budget])
        [record] = usage.records
        saved = gain(record["baseline"], record["tuned"])
        print_row(3 * copies, round(budget), usage.cpu_s, round(usage.peak_mb), saved)


if __name__ == "__main__":
    main()
