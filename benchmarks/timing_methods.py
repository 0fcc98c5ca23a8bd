"""How many pairs of runs each way of timing needs to prove a true speed-up of 3%.

    python benchmarks/timing_methods.py [--pairs 600]

One program does 3% more work in the baseline's runs. A method has proved that once four in five
stretches of so many consecutive pairs pass GRACE's own test. Cycles need `perf`, and a machine that
shows its hardware counters. Run it on an otherwise idle machine with two cores.
"""

import argparse
import os
import random
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from measuring import measure, print_header, print_row

from grace.core.speedup import Speedup
from grace.toolchain import discovery

# Branches that no one can predict, over a table that only the outer caches hold.
SOURCE = """
#include <stdlib.h>
static unsigned table[1 << 19];
int main(int count, char **words) {
  unsigned x = 1;
  for (long left = atol(words[1]); left; left--) {
    x = x * 1664525 + 1013904223;
    volatile unsigned *cell = &table[x >> 13];
    if (*cell & 64) *cell += x >> 7; else if (x & 4096) *cell ^= x;
  }
}
"""
TURNS = (4_120_000, 4_000_000)
LENGTHS = (8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384)
POWER = 0.8


class Run(NamedTuple):
    wall_s: float
    cpu_s: float


def timed(command: list[str], core: int) -> Run:
    start = time.perf_counter()
    pid = os.posix_spawnp("taskset", ["taskset", "-c", str(core), *command], os.environ)
    usage = os.wait4(pid, 0)[2]
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def cycles(command: list[str]) -> int | None:
    if not shutil.which("perf"):
        return None
    counting = ["perf", "stat", "-x,", "-e", "cycles:u", *command]
    count = subprocess.run(counting, capture_output=True, text=True).stderr.partition(",")[0]
    return int(count) if count.isdigit() else None


def pairs_needed(pairs: list[tuple[float, float]]) -> str:
    for length in (length for length in LENGTHS if 1.5 * length <= len(pairs)):
        starts = range(0, len(pairs) - length + 1, 4)
        proofs = sum(Speedup.of(pairs[start : start + length]).is_significant for start in starts)
        if proofs >= POWER * len(starts):
            return str(length)
    return "more"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=600)
    options, rng, cores = parser.parse_args(), random.Random(0), sorted(os.sched_getaffinity(0))
    found: dict[str, list[tuple]] = {}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as threads:
        Path(scratch, "a.c").write_text(SOURCE)
        measure([discovery.select(None).tool("clang"), "-O2", "a.c"], Path(scratch))
        has_counters = cycles(["true"])
        for _ in range(options.pairs):  # the methods take turns, so that all meet the same noise
            order = rng.choice((1, -1))
            commands = [[f"{scratch}/a.out", str(turns)] for turns in TURNS[::order]]
            in_turn = [timed(command, cores[0]) for command in commands]
            apart = list(threads.map(timed, commands, cores[:2]))
            together = list(threads.map(timed, commands, cores[:1] * 2))
            values = {
                "In turn, by the clock": [run.wall_s for run in in_turn],
                "In turn, by CPU time": [run.cpu_s for run in in_turn],
                "At once on two cores, by the clock": [run.wall_s for run in apart],
                "At once on one core, by CPU time": [run.cpu_s for run in together],
            }
            if has_counters:
                values["In turn, by cycles"] = list(map(cycles, commands))
            for method, pair in values.items():
                found.setdefault(method, []).append(tuple(pair[::order]))
    print_header("Method", "Speed-up that it measures", "Pairs needed")
    for method, pairs in found.items():
        print_row(method, f"{Speedup.of(pairs).ratio:.3f}", pairs_needed(pairs))
    if not has_counters:
        print("\nThis machine shows no hardware counters to perf.")


if __name__ == "__main__":
    main()
