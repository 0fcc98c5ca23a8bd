"""Time and memory at ten times the usual module size and input count, and on one very large unit.

python benchmarks/scaling.py [--large sqlite3.c]
"""

import argparse
import tempfile
from pathlib import Path

from measuring import GRACE, gain, measure, print_header, print_row

KERNELS = Path(__file__).parent.absolute() / "kernels"


def module(copies: int, tag: int) -> str:
    """That many renamed copies of three kernels."""
    names = ("search", "bfs", "edit_distance")
    parts = (
        f'#define {name} {name}_{tag}_{n}\n#include "{KERNELS / name}.c"\n#undef {name}\n'
        for n in range(copies)
        for name in names
    )
    return f'#include "{KERNELS}/kernels.h"\n{"".join(parts)}'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=Path, help="a source to tune with --budget 300")
    options = parser.parse_args()
    tune = [*GRACE, "tune", "--llvm", "18", "--no-cache", "--json"]
    print_header("Inputs", "Functions each", "CPU s", "Largest process, MB")
    for inputs, copies in ((1, 20), (1, 200), (4, 4), (40, 4)):
        with tempfile.TemporaryDirectory() as scratch:
            for n in range(inputs):
                Path(scratch, f"{n}.c").write_text(module(copies, n))
            usage = measure([*tune, scratch, "--top", 3, "--refine", "none"])
        print_row(inputs, 3 * copies, usage.cpu_s, round(usage.peak_mb))
    if options.large:
        usage = measure([*tune, options.large, "--budget", 300])
        [record] = usage.records
        print_header("Wall s", "Largest process, MB", "Trials", "Failed", "Gain")
        sizes = (record["baseline"], record["tuned"])
        print_row(
            usage.wall_s,
            round(usage.peak_mb),
            record["evaluations"],
            record["failures"],
            gain(*sizes),
        )


if __name__ == "__main__":
    main()
