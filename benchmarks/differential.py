"""Runs Csmith programs through the shipped sequences, and compares what they compute.

    python benchmarks/differential.py [--llvm 18,19,22] [--keep DIR]

It needs Debian's csmith and libcsmith-dev. The reference is the program with no passes. A sequence
is applied, compiled and run in a forked process, which is five times as quick as with stock tools;
the first `--refined` programs also go through `grace tune --refine all`, and are linked as shipped.
A mismatch is cut down to the fewest genes that show it, and its program is kept.
"""

import argparse
import contextlib
import ctypes
import functools
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measuring import GRACE, measure, print_header, print_row

from grace import routes
from grace.building.builder import read_source
from grace.core import catalogue, pipeline
from grace.core.commands import run_tool
from grace.core.compilation import Compilation
from grace.core.errors import CommandFailed
from grace.core.recipe import Recipe
from grace.coreset import shipped
from grace.llvm.door import Library
from grace.llvm.jit import loaded_main
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context
from grace.toolchain import discovery

# Packed structs make Csmith's own pointers misaligned, which is undefined.
CSMITH = (
    "--no-argc --no-packed-struct --no-hash-value-printf --max-funcs 2 --max-block-depth 3 "
    "--max-array-dim 2 --max-array-len-per-dim 4"
)
FLAGS = (
    "-w",
    "-I/usr/include/csmith",
    "-DCSMITH_MINIMAL",
    f"-I{Path(__file__).parent.absolute() / 'csmith'}",
)
LEVELS = {
    "size-x86-64": "-Oz",
    "size-thumb": "-Oz",
    "instcount": "-O2",
    "cycles": "-O2",
    "speed": "-O3",
}
CPP = Path(__file__).parent.parent / "tests" / "cases" / "language.cpp"
CPP_OUTPUT = "+70 9 +4 -4 100 +6 -6 -1 +8 -8 -70 grave 63 s 7 ~ ~ ~ ~"
SIZES = range(4_000, 12_000)


@functools.cache
def toolchain_of(release: str):
    toolchain = discovery.select(release)
    llvm = Library(str(toolchain.library))
    with Context(llvm) as context:  # what LLVM sets up on first use, each fork then inherits
        module = context.parse(b"define i32 @main() { ret i32 0 }")
        run_passes(module, "default<O2>")
        with loaded_main(llvm, emit_object(module)) as main:
            main()
    return toolchain, llvm


def outcome(release: str, bitcode: bytes, genes: tuple, limit_s: float = 2) -> str:
    """What the program prints; or "refused" where LLVM fails, as GRACE then ships nothing."""
    toolchain, llvm = toolchain_of(release)
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.dup2(writer, 1)
        with contextlib.suppress(Exception), Context(llvm) as context:
            signal.alarm(60)
            module = context.parse(bitcode)
            llvm.set_options(pipeline.options_of(genes, "opt"))
            run_passes(module, pipeline.pipeline_text(genes, toolchain.major))
            module.verify()
            llvm.set_options(pipeline.options_of(genes, "codegen"))
            with loaded_main(llvm, emit_object(module)) as main:
                os.write(1, b"ran ")
                signal.setitimer(signal.ITIMER_VIRTUAL, limit_s)
                main()
                ctypes.CDLL(None).fflush(None)
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as output:
        printed = output.read()
    os.waitpid(child, 0)
    return printed.strip() or "refused"


def reduced(genes: tuple, is_wrong) -> tuple:
    for at in reversed(range(len(genes))):
        if is_wrong(shorter := genes[:at] + genes[at + 1 :]):
            genes = shorter
    return genes


def as_shipped(release: str, source: Path) -> str:
    tuned = source.with_suffix(".o")
    words = ["--llvm", release, "--refine", "all", "--top", 4, "--budget", 5, "-j", 1, "--no-cache"]
    measure([*GRACE, "tune", source, "-o", tuned, *words, "--", *FLAGS])
    measure([toolchain_of(release)[0].tool("clang"), tuned, "-o", tuned.with_suffix("")])
    done = subprocess.run(["timeout", "10", tuned.with_suffix("")], capture_output=True, text=True)
    return f"ran {done.stdout.strip()}"


def examine(
    release: str, number: int, share: list, options: argparse.Namespace
) -> tuple[Counter, list]:
    toolchain = toolchain_of(release)[0]
    counts, mismatches = Counter(), []
    rng = random.Random(f"{options.seed} {release} {number}")
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "program.c")

        def front_end(level: str) -> bytes:
            route = routes.of_file(Compilation(str(source), (level, *FLAGS)), toolchain)
            return read_source(route, source.name).data

        expected = ""
        while "checksum" not in expected:  # many of its programs are trivial, or never end
            seed = rng.getrandbits(31)
            source.write_text(measure(["csmith", "--seed", seed, *CSMITH.split()], scratch).output)
            if source.stat().st_size in SIZES:
                expected = outcome(release, front_end("-O2"), (), 0.05)
        bitcodes = {level: front_end(level) for level in {level for level, _ in share}}
        for level, genes in share:
            result = functools.partial(outcome, release, bitcodes[level])
            found = result(genes)
            counts["refused" if found == "refused" else "pairs"] += 1
            if found not in (expected, "refused"):
                fewest = reduced(genes, lambda s, run=result: run(s) not in (expected, "refused"))
                mismatches.append((release, seed, level, " ".join(fewest)))
        if number < options.refined:
            counts["refined"] += 1
            if as_shipped(release, source) != expected:
                mismatches.append((release, seed, "-Oz", "grace tune --refine all"))
        if mismatches and options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            (options.keep / f"{seed}.c").write_text(source.read_text())
    return counts, mismatches


def examine_cpp(release: str, level: str, genes: tuple) -> tuple[Counter, list]:
    """With stock tools, since exceptions need a real link."""
    route = routes.of_file(Compilation(str(CPP), (level, "-std=c++20")), toolchain_of(release)[0])
    with tempfile.TemporaryDirectory() as scratch:
        try:
            for command in route.plan(Recipe(genes), True, f"{scratch}/a.o", ".o"):
                run_tool(command)
        except CommandFailed:
            return Counter(refused=1), []
        measure([route.compiler, "--driver-mode=g++", "a.o"], scratch)
        done = subprocess.run(["timeout", "10", f"{scratch}/a.out"], capture_output=True, text=True)
    wrong = done.stdout.strip() != CPP_OUTPUT
    return Counter(cpp=1), [(release, CPP.name, level, " ".join(genes))] * wrong


def shares(major: int, programs: int, size: int) -> list[list]:
    """Half of each program's sequences come from `cycles`, half from the others, each in turn."""
    allowed = {g for p in ("size", "speed") for g in catalogue.usable(p, major, "stable")}
    pools = [[], []]
    for name, level in LEVELS.items():
        sequences = catalogue.restrict((e.genes for e in shipped.find(name).sequences), allowed)
        pools[name == "cycles"] += [(level, genes) for genes in sequences]
    for pool in pools:
        random.Random(major).shuffle(pool)
    half = size // 2
    return [
        [pool[at % len(pool)] for pool in pools for at in range(n * half, (n + 1) * half)]
        for n in range(programs)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18,19,22")
    parser.add_argument("--programs", type=int, default=100, help="for each release")
    parser.add_argument("--sequences", type=int, default=68, help="for each program")
    parser.add_argument("--refined", type=int, default=6)
    parser.add_argument("--cpp", type=int, default=60, help="sequences for the C++ program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, help="a folder for the programs that show a mismatch")
    options = parser.parse_args()
    print_header(
        "LLVM",
        "Programs",
        "Pairs run",
        "Refused by LLVM",
        "Refined and shipped",
        "C++ pairs",
        "Mismatches",
    )
    wrong = 0
    for release in options.llvm.split(","):
        totals, mismatches = Counter(), []
        # A pool for each release, since two of them cannot share a process.
        with ProcessPoolExecutor(options.jobs) as pool:
            parts = enumerate(shares(int(release), options.programs, options.sequences))
            futures = [pool.submit(examine, release, n, share, options) for n, share in parts]
            [for_cpp] = shares(int(release), 1, options.cpp)
            futures += [pool.submit(examine_cpp, release, *sequence) for sequence in for_cpp]
            for future in futures:
                counts, found = future.result()
                totals += counts
                mismatches += found
                for mismatch in found:
                    print("mismatch:", *mismatch, file=sys.stderr, flush=True)
        figures = (totals[name] for name in ("pairs", "refused", "refined", "cpp"))
        print_row(release, options.programs, *figures, len(mismatches))
        wrong += len(mismatches)
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
