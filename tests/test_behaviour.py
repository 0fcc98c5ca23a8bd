"""Programs print the same after tuning with the shipped coresets as before."""

import re
import sys
from pathlib import Path

import pytest
from support import BALLAST, CASES, ROOT, output_of, run, thorough

import grace
from grace.core import catalogue

RUNNABLE = [
    "attributor_alias.c",
    "ctor.c",
    "gvnsink_gep.c",
    "invoke.cpp",
    "mergefunc_self.c",
    "must_inline.c",
    "newgvn_lookup.c",
]


@pytest.mark.parametrize("objective", ["size", thorough("instcount")])
def test_the_hazard_cases(each_llvm, objective):
    sources = [CASES / name for name in RUNNABLE]
    records = grace.tune(
        sources,
        "out",
        objective=objective,
        llvm=each_llvm.major,
        clang_flags=BALLAST,
        refine="append,functions" if each_llvm.major != 18 else "all",
        top=10,
    )
    for source, record in zip(sources, records, strict=True):
        assert not record.fell_back, source
        run(each_llvm.tool("clang"), "-O0", "-c", source, "-o", "plain.o")
        assert output_of(each_llvm, record.output) == output_of(each_llvm, "plain.o"), source


def test_a_coroutine_is_lowered(each_llvm):
    options = {"objective": "instcount", "llvm": each_llvm.major, "top": 10}
    options["clang_flags"] = ["-std=c++20", *BALLAST]
    assert grace.tune(CASES / "coro.cpp", **options)[0].failures == 0
    # Most sequences leave a call of operator delete, which an object may not come to need.
    assert not grace.tune(CASES / "coro.cpp", "a.o", **options)[0].fell_back
    assert "_Z2gov" in run(each_llvm.tool("llvm-nm"), "a.o")


@pytest.mark.thorough
@pytest.mark.parametrize("objective", ["size", "instcount"])
def test_the_twelve_chstone_programs(llvm, suites, objective):
    folder = suites / "llvm18" / "chstone-v0"
    records = grace.tune(folder, "out", objective=objective, top=6, refine="none")
    assert len(records) == 12
    assert sum(not record.fell_back for record in records) >= 6
    for record in records:
        before = output_of(llvm, "-w", Path(record.input))
        assert before and output_of(llvm, "-w", record.output) == before, record.input


@pytest.mark.skipif(not Path("/usr/include/csmith").is_dir(), reason="needs Csmith")
def test_a_slice_of_differential_testing(each_llvm):
    script = ROOT / "benchmarks" / "differential.py"
    words = ("--targets", "x86-64", "--csmith", 1, "--loops", 1, "--tables", 1, "--recipes", 6)
    table = run(sys.executable, script, "--llvm", each_llvm.major, *words, "--jobs", 1)
    target, programs, unfit, pairs, objects, *faults = table.splitlines()[-1].split()[1::2]
    assert (target, programs, unfit, pairs, faults) == ("x86-64", "4", "0", "24", ["0", "0"])
    assert int(objects) > 6


def test_no_stable_gene_overruns_a_loops_dependence(llvm, clang):
    source = CASES / "interleave_distance.c"
    genes = [g for g in catalogue.usable("speed", llvm.major, "experimental") if "interleave" in g]
    right = output_of(llvm, source)
    wrong = {gene for gene in genes if output_of(llvm, "-O3", "-mllvm", gene, source) != right}
    assert wrong and wrong.isdisjoint(catalogue.usable("speed", llvm.major, "stable"))


def test_no_stable_gene_loses_an_outlined_functions_return_address(llvm, clang):
    tests = ("isunordered", "isless", "islessequal", "isgreater", "isgreaterequal")
    body = "int {0}{1}(double a, double b) {{ return {2}__builtin_{0}(a, b); }}"
    Path("a.c").write_text("".join(body.format(t, n, "!" * n) for t in tests for n in (0, 1)))
    thumb = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-Xclang", "-disable-llvm-passes")

    def loses_it(gene):
        code = run(clang, *thumb, "-Oz", "-mllvm", gene, "-S", "a.c", "-o", "-")
        outlined = re.findall(r"^OUTLINED_FUNCTION\w+:.*?\.fnend", code, re.MULTILINE | re.DOTALL)
        return any("\tbl\t" in text and "lr" not in text for text in outlined)

    genes = [g for g in catalogue.usable("size", llvm.major, "experimental") if "outliner-" in g]
    wrong = set(filter(loses_it, genes))
    assert wrong and wrong.isdisjoint(catalogue.usable("size", llvm.major, "stable"))


@pytest.mark.skipif(not Path("/usr/include/csmith").is_dir(), reason="needs Csmith")
def test_a_slice_of_differential_testing_through_the_launcher():
    script = ROOT / "benchmarks" / "differential_builds.py"
    table = run(
        sys.executable, script, "--targets", "x86-64", "--large", 0, "--loops", 2, "--jobs", 1
    )
    rows = [line.split()[3::2] for line in table.splitlines()[-2:]]
    assert rows == [[way, "0", "0", "1", "0"] for way in ("cc", "project-lto")]
