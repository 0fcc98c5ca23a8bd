"""Gain against cost on the paper's test suites, for `instcount`.

    python benchmarks/suites.py SUITES_DIR [--peer published_coreset.txt] [--rows top10,none,all]

Each subfolder of SUITES_DIR is a suite. Cost is CPU time over that of one stock `opt -Oz` process
for each program, and covers writing the outputs.
Run it on an idle machine, and only to report on a coreset, never to choose one.
LLVM 19 and 22 cannot parse all of LLVM 18's text, so give them what its `llvm-as` makes of it.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from measuring import GRACE, gain, measure, print_header, print_row

from grace.toolchain import discovery

ROWS = {
    "pick3": ["--pick", "3", "--refine", "none"],
    "top10": ["--top", "10", "--refine", "none"],
    "none": ["--refine", "none"],
    "default": [],
    "all": ["--refine", "all"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--peer", type=Path, help="a list of sequences to import and compare with")
    parser.add_argument("--rows", default="top10,none,all", help=f"of {', '.join(ROWS)}")
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--passes", default="stable")
    parser.add_argument("--every", type=int, default=1, help="take every Nth program of a suite")
    parser.add_argument("--scaling", action="store_true", help="also time one job, and the cache")
    parser.add_argument("--replay", action="store_true", help="check each pipeline with stock opt")
    options = parser.parse_args()

    suites = sorted(path for path in options.suites.iterdir() if path.is_dir())
    programs = [p for suite in suites for p in sorted(suite.glob("*.[lb][lc]"))[:: options.every]]
    opt = discovery.select(options.llvm).tool("opt")
    unit_s = sum(measure([opt, "-Oz", path, "-o", "/dev/null"]).cpu_s for path in programs)
    print(f"{len(programs)} programs; stock opt -Oz takes {unit_s:.1f} s of CPU for them all")
    tune = [*GRACE, "tune", *programs, "--objective", "instcount", "--json"]
    tune += ["--llvm", options.llvm, "--passes", options.passes]

    with tempfile.TemporaryDirectory() as scratch:
        rows = {
            f"`{' '.join(ROWS[n]) or 'default'}`": ROWS[n] for n in options.rows.split(",") if n
        }
        if options.peer:
            measure([*GRACE, "coreset", "import", options.peer, "-o", f"{scratch}/peer.json"])
            rows["published coreset"] = ["--coreset", f"{scratch}/peer.json", *ROWS["none"]]
        print_header("Setting", *(suite.name for suite in suites), "Mean", "Cost", "Peak MB")
        for name, words in rows.items():
            usage = measure([*tune, *words, "--no-cache", "-o", f"{scratch}/tuned/"])
            gains = {Path(r["input"]): gain(r["baseline"], r["tuned"]) for r in usage.records}
            means = [statistics.fmean(g for p, g in gains.items() if p.parent == s) for s in suites]
            cost = f"{usage.cpu_s / unit_s:.1f}"
            print_row(name, *means, statistics.fmean(means), cost, round(usage.peak_mb))
            if options.replay and "none" in words:
                check_replays(opt, usage.records)
        if options.scaling:
            quick = [*tune, *ROWS["top10"]]
            one = measure([*quick, "--jobs", "1", "--no-cache"])
            first, second = (
                measure([*quick, "--jobs", "2"], GRACE_CACHE_DIR=scratch) for _ in "12"
            )
            print(f"\nTwo jobs are {one.wall_s / first.wall_s:.2f} times as fast as one.")
            print(f"A run from the cache takes {second.wall_s / first.wall_s:.3f} of the first.")


def check_replays(opt: str, records: list[dict]) -> None:
    for record in records:
        text = measure([opt, f"-passes={record['pipeline']}", "-S", record["input"]]).output
        # The lines of a switch's cases and of a landing pad's clauses are indented further.
        starts = [line for line in text.splitlines() if line[:2] == "  " and line[2] not in " ]"]
        count = sum("@llvm.dbg." not in line for line in starts)
        assert count == record["tuned"], f"{record['input']}: opt gives {count}"
        assert text == Path(record["output"]).read_text(), f"{record['input']}: opt writes another"


if __name__ == "__main__":
    main()
