"""Runs each sequence of a coreset on many programs with LLVM 10, and compares what they do.

    python benchmarks/differential_llvm10.py [--coreset mine.json] [--journal pairs.jsonl]

It needs Debian's csmith and libcsmith-dev. Stock `opt` runs the passes and `lli` the result, and
the reference has no passes. The unsound genes stay in: they change nothing that a C program with
one thread can see. A mismatch is cut down to the fewest genes that show it.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import journal
import specimens
from differential import CANDIDATE_S, REFUSED, compare, report
from measuring import measure, print_header, print_row
from platforms import Platform

from grace.core import catalogue, pipeline
from grace.coreset import shipped
from grace.toolchain import discovery
from grace.toolchain.model import READING_MAJORS

MAJOR = catalogue.LEGACY_MAJOR
REFERENCE_S = 2


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    tool = discovery.select(str(MAJOR), ("clang",), READING_MAJORS).tool
    allowed = catalogue.usable(None, MAJOR, "unsound")
    sequences = catalogue.restrict(shipped.find(options.coreset).bare_sequences, allowed)
    lli = Platform(emulator=(tool("lli"), "-O0"))
    with tempfile.TemporaryDirectory() as scratch:
        source, flags = specimens.write(case[0], Path(scratch), None)
        module, tuned = Path(scratch, "program.bc"), Path(scratch, "tuned.bc")
        front_end = ("-O2", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm")
        measure([tool("clang"), *flags, *front_end, source, "-o", module])

        @functools.cache
        def ran(code: bytes) -> str:
            tuned.write_bytes(code)
            return lli.behaviour(tuned, CANDIDATE_S)

        def behaviour(_level: str, genes: tuple) -> str:
            passes = pipeline.pipeline_text(genes, MAJOR).split()
            done = subprocess.run([tool("opt"), *passes, module], capture_output=True)
            return REFUSED if done.returncode else ran(done.stdout)

        expected = lli.behaviour(module, REFERENCE_S)
        if not expected.startswith("0 ") or behaviour("-O2", catalogue.OZ) != expected:
            return {"counts": {"unfit": 1}, "mismatches": []}
        return compare(behaviour, expected, [("-O2", genes) for genes in sequences])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coreset", default="instcount-llvm10", help="a name or a file")
    parser.add_argument("--csmith", type=int, default=60, help="programs")
    parser.add_argument("--loops", type=int, default=40, help="programs")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    counts = {"csmith": options.csmith, "loops": options.loops}
    cases = [(name,) for kind, n in counts.items() for name in specimens.names(kind, n, None)]
    total = Counter()
    work = functools.partial(examine, options)
    for case, result in journal.results(work, cases, options.journal, os.cpu_count()):
        total += report(case, result)
    print_header("Programs", "Unfit", "Pairs", "Refused", "Mismatches")
    print_row(*map(total.__getitem__, ("programs", "unfit", "pairs", "refused", "wrong")))
    sys.exit(bool(total["wrong"]))


if __name__ == "__main__":
    main()
