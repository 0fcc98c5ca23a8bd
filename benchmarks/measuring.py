"""What the benchmarks share: running a command while taking its CPU time, and printing rows."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GRACE = [sys.executable, "-m", "grace"]


@dataclass(frozen=True)
class Usage:
    """`cpu_s` covers the whole process tree, and `peak_mb` its largest process."""

    output: str
    cpu_s: float
    wall_s: float
    peak_mb: float

    @property
    def records(self) -> list[dict]:
        return [json.loads(line) for line in self.output.splitlines()]


def measure(command: list, directory: Path | None = None, **variables: str) -> Usage:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.monotonic()
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=directory,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall_s = time.monotonic() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()[-3000:]}")
        return Usage(output.read(), usage.ru_utime + usage.ru_stime, wall_s, usage.ru_maxrss / 1024)


def gain(baseline: int, tuned: int) -> float:
    return 100 * (baseline - tuned) / baseline if baseline else 0.0


def mean_and_error(values: list[float]) -> tuple[float, float]:
    """The mean, and its standard error."""
    return statistics.fmean(values), statistics.stdev(values) / len(values) ** 0.5


def print_row(*cells: object) -> None:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
