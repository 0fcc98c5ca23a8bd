"""Every release from 14 on that is installed. `scripts/test` installs the oldest and three more."""

import logging
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, output_of, run, size_of, thorough

import grace
from grace.core import catalogue
from grace.core.errors import ToolchainError
from grace.core.outcome import Measured
from grace.core.trial import Trial
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain import discovery
from grace.toolchain.model import TUNING_MAJORS
from grace.toolchain.probe import usable_genes

SMALL = ROOT / "benchmarks" / "kernels" / "search.c"


@pytest.fixture(scope="module", params=[m if m in (14, 22) else thorough(m) for m in TUNING_MAJORS])
def release(request):
    try:
        return discovery.select(str(request.param), download=False)
    except ToolchainError:
        pytest.skip(f"run `grace toolchain install {request.param}` to test it")


def test_every_gene_runs(release, engine_for, load):
    aims = ("size", "speed")
    genes = {
        g for a in aims for g in catalogue.usable(a, release.major, "unsound", whole_program=True)
    }
    engine = engine_for(release)
    program = load(engine, SMALL)
    passes = sorted(gene for gene in genes if gene[0] != "-")
    outcomes = WorkerEvaluator(engine, "instcount").measure(
        [Trial(program, ("sroa", p), (1,)) for p in passes]
    )
    assert {
        p: o for p, o in zip(passes, outcomes, strict=True) if not isinstance(o, Measured)
    } == {}
    # The C API ignores an unknown option in silence; opt does not.
    for triple in ("x86_64", "thumbv7em", "riscv32"):
        genes.update(catalogue.refining(release.major, "experimental", triple))
    options = catalogue.normal(sorted(gene for gene in genes if gene[0] == "-"))
    run(release.tool("opt"), *options, "-disable-output", stdin=subprocess.DEVNULL)


def test_every_objective_works(release):
    common = {"llvm": release.prefix, "top": 2, "jobs": 1}
    run(release.tool("clang"), "-O0", "-c", EXAMPLE, "-o", "plain.o")
    [small] = grace.tune(EXAMPLE, "small.o", refine="functions", max_stack_growth=4096, **common)
    assert small.baseline > small.tuned == size_of(release, "small.o") and not small.failures
    assert output_of(release, "small.o") == output_of(release, "plain.o")
    for objective in ("instcount", "cycles"):
        [record] = grace.tune(SMALL, objective=objective, refine="none", **common)
        assert record.tuned < record.baseline and not record.failures
    [timed] = grace.tune(SMALL, objective="runtime", run="test -s {}", refine="none", **common)
    assert (timed.evaluations, timed.failures) == (2, 0)


def test_an_unknown_release_is_probed_and_named(llvm, engine_for, caplog):
    newer = replace(llvm, version="99.0.0")
    assert discovery.objection(newer, discovery.OBJECT_TOOLS, TUNING_MAJORS) is None
    lost = {*catalogue.usable("size", 99, "stable")} - {*usable_genes(newer, "size", "stable")}
    assert lost == {"flattencfg", "lowerswitch"}  # spelt as from 19 on, which this 18 refuses
    with caplog.at_level(logging.WARNING):
        engine_for(newer)
    assert "newer than this GRACE knows" in caplog.text


@pytest.mark.parametrize(
    "target",
    ["arm64-apple-macos", "x86_64-apple-macos", "x86_64-pc-windows-msvc", "i686-w64-mingw32"],
)
def test_macos_and_windows_targets(llvm, target):
    flags = [f"--target={target}", "-ffreestanding"]
    Path("two.c").write_text(
        "".join(f'#include "{SMALL.with_name(n)}"\n' for n in ("search.c", "bfs.c", "convolve.c"))
    )
    [record] = grace.tune("two.c", "two.o", clang_flags=flags, top=4, refine="functions")
    assert record.baseline > record.tuned == size_of(llvm, "two.o") and not record.failures


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_bitcode_from_rustc():
    major = int(run("rustc", "-vV").rpartition("LLVM version: ")[2].partition(".")[0])
    try:
        toolchain = discovery.select(str(major), download=False)
    except ToolchainError:
        pytest.skip(f"needs LLVM {major}, as this rustc has")
    Path("lib.rs").write_text(
        "#![no_std]\n"
        '#[no_mangle] pub extern "C" fn steps(limit: u32) -> u32 {\n'
        "    (1..limit).map(|mut n| { let mut s = 0; while n > 1 {\n"
        "        n = if n % 2 == 0 { n / 2 } else { n.wrapping_mul(3) + 1 }; s += 1 } s })\n"
        "    .filter(|s| s % 3 != 0).max().unwrap_or(0) }\n"
    )
    run("rustc", "--crate-type=lib", "-Copt-level=z", "-Cpanic=abort", "--emit=llvm-bc", "lib.rs")
    [record] = grace.tune("lib.bc", "lib.o", llvm=major, top=8)
    assert record.baseline > record.tuned == size_of(toolchain, "lib.o") and not record.failures
    Path("main.c").write_text(
        'int printf(const char *, ...), steps(int); int main(void) { printf("%d", steps(28)); }'
    )
    run(toolchain.tool("clang"), "-c", "main.c")
    assert output_of(toolchain, "main.o", "lib.o") == "23"
