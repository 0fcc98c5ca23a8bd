"""`grace bench`, the plain back end and the leakage scan, on real LLVM."""

import csv
import re
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from support import CASES, EXAMPLE, ROOT, count_after, front_end, wait_for

from grace.bench.journal import Benched
from grace.bench.registry import LEARNED
from grace.bench.summary import standings
from grace.core.trial import Trial
from grace.coreset import shipped
from grace.evaluators.workers import WorkerEvaluator

KERNELS = ROOT / "benchmarks" / "kernels"
OWN_METHOD = """
import grace

class Greedy(grace.Method):
    def search(self, problem):
        for gene in problem.genes * 2:
            problem.scores([(*problem.standard, gene)])
"""


@pytest.fixture
def small_suites(llvm):
    for suite, names in (("=one", ("lu", "bfs")), ("<b>two", ("gemm", "search"))):
        Path("suites", suite).mkdir(parents=True)
        for name in names:
            front_end(llvm, KERNELS / f"{name}.c", Path("suites", suite, f"{name}.ll"), "-g")


def test_a_comparison_with_its_report(llvm, grace, small_suites):
    Path("mine.py").write_text(OWN_METHOD)
    Path("suites/=one/broken.ll").write_text("not IR")
    methods = ["oz", "o3", "grace", "RIO", "mine.py:Greedy", "coreset:instcount"]
    words = ("bench", "suites", "--methods", ",".join(methods), "--evaluations", 6, "-o", "run")
    *records, failure = grace(*words, "--json", status=1).records
    assert failure["input"] == "=one/broken.ll" and len(records) == 4 * len(methods)
    for record in records:
        assert record["evaluations"] == (1 if record["method"] in ("oz", "o3") else 6)
        assert record["baseline"] == count_after(llvm, f"suites/{record['program']}", "default<Oz>")
        assert record["tuned"] == min(record["baseline"], record["best_before_fallback"])
    page = Path("run/report.html").read_text()
    assert "&lt;b&gt;two" in page and "<b>" not in page and "protocol.</strong>" not in page
    assert [source[:5] for source in re.findall(r'(?:src|href)="(.*?)"', page)] == ["data:"] * 2
    with Path("run/records.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(records) + 4 and "'=one/lu.ll" in {row["program"] for row in rows}
    assert "choose another -o" in grace(*words, "--seed", 1, status=2).stderr


def test_the_papers_protocol_counts_debug_calls_and_has_no_fallback(llvm, grace, small_suites):
    Path("strip.txt").write_text("--Oz --strip\n")
    grace("coreset", "import", "strip.txt", "-o", "strip.json")
    words = ("bench", "suites", "--methods", "o3,coreset:strip.json", "--per-suite", 1, "--json")
    sound = grace(*words).records
    paper = grace(*words, "--protocol", "paper", "-o", "run").records
    assert all(p["baseline"] > s["baseline"] for p, s in zip(paper, sound, strict=True))
    assert [record["tuned"] for record in paper[2:]] == [record["baseline"] for record in sound[2:]]
    assert all(record["tuned"] == record["best_before_fallback"] for record in paper)
    assert Path("run/report.html").read_text().index("paper's protocol") < 1500


def test_grace_finds_a_risky_pass_that_pays_only_after_a_sweep(llvm, grace):
    Path("suites/one").mkdir(parents=True)
    front_end(llvm, CASES / "invoke.cpp", Path("suites/one/invoke.ll"))
    words = ("bench", "suites", "--methods", "grace,grace-quick", "--protocol", "paper", "--json")
    full, quick = grace(*words).records
    assert "lowerinvoke" in full["genes"] and "lowerinvoke" in quick["genes"]
    assert quick["evaluations"] < full["evaluations"] == 100


def test_a_steady_lead_shows_though_the_programs_differ_far_more():
    records = [
        Benched(method, f"suite{n % 2}/{n}.ll", 100, 90 - 7 * n + lag, None, 1, 0.0)
        for method, lag in (("second", 2), ("first", 0))
        for n in range(10)
    ]
    first, second = standings(records, records)
    assert first.interval[0] < second.interval[1]
    assert first.behind_leader == (0, 0) and second.behind_leader == pytest.approx((2, 2))


def test_a_killed_run_resumes(grace, small_suites):
    words = ["bench", "suites", "--methods", "oz,o3", "--per-suite", "1", "-j", "1", "--json"]
    process = subprocess.Popen(["grace", *words, "-o", "run"], stderr=subprocess.DEVNULL)
    journal = Path("run/records.jsonl")
    wait_for(lambda: journal.exists() and journal.read_text().count("\n") >= 1)
    process.send_signal(signal.SIGKILL)
    process.wait()
    before = journal.read_text()
    journal.write_text(before + '{"method": "ri')
    resumed, fresh = grace(*words, "-o", "run").records, grace(*words).records
    assert journal.read_text().startswith(before) and journal.read_text().count("\n") == 4
    assert [r | {"seconds": 0} for r in resumed] == [r | {"seconds": 0} for r in fresh]


@pytest.mark.parametrize("objective", ["instcount"])
def test_the_learned_methods_run_on_shipped_models(grace, small_suites, objective):
    words = ("bench", "suites", "--methods", ",".join(LEARNED), "--objective", objective)
    records = grace(*words, "--per-suite", 1, "--evaluations", 2, "--json").records
    assert {record["method"] for record in records if record["evaluations"] == 2} == {*LEARNED}
    assert "needs a model" in grace(*words, "--passes", "experimental", status=2).stderr


@pytest.mark.thorough
def test_a_learned_method_trains_and_runs(grace, small_suites):
    grace(
        "baselines", "train", "suites", "-o", "models", "--methods", "autophase", "--effort", 1e-9
    )
    words = ("bench", "suites", "--methods", "autophase", "--models", "models", "--per-suite", 1)
    assert [r["evaluations"] for r in grace(*words, "--evaluations", 50, "--json").records] == [
        50,
        50,
    ]
    assert "trained for another" in grace(*words, "--passes", "experimental", status=2).stderr


@pytest.mark.parametrize("objective", ["size", "cycles"])
def test_other_objectives_are_measured_as_tune_measures_them(grace, small_suites, objective):
    words = ("--objective", objective, "--json")
    [first, _] = grace(
        "bench", "suites", "--methods", "grace", "--evaluations", 3, "--per-suite", 1, *words
    ).records
    [tuned] = grace(
        "tune", f"suites/{first['program']}", "--top", 1, "--refine", "none", *words
    ).records
    assert first["baseline"] == tuned["baseline"] and first["evaluations"] == 3


def test_with_no_tight_limit_bench_finds_what_tune_finds(llvm, grace):
    Path("suites/one").mkdir(parents=True)
    program = front_end(llvm, EXAMPLE, Path("suites/one/console.ll"))
    words = ("--objective", "instcount", "--json")
    [tuned] = grace("tune", program, *words).records
    [benched] = grace(
        "bench", "suites", "--methods", "grace", "--evaluations", 5000, *words
    ).records
    assert benched["tails"] and benched["tuned"] == tuned["tuned"]
    assert benched["evaluations"] == tuned["evaluations"]


def test_the_plain_back_end_agrees_with_the_fast_one(each_llvm, engine_for, load):
    fast, plain = engine_for(each_llvm), engine_for(replace(each_llvm, library=None))
    for path, flags in (
        (EXAMPLE, ("-g",)),
        (CASES / "invoke.cpp", ()),
        (CASES / "fortify.c", ("-D_FORTIFY_SOURCE=2",)),
    ):
        program = load(fast, path, *flags)
        assert plain.load([program.source])[0].facts == program.facts
        sequences = [("sroa",), *(entry.genes for entry in shipped.find("instcount").sequences[:2])]
        trials = [Trial(program, s, exact=True, per_function=True) for s in sequences]
        assert WorkerEvaluator(plain, "instcount").measure(trials) == WorkerEvaluator(
            fast, "instcount"
        ).measure(trials)


def test_a_toolchain_with_no_shared_library_tunes(llvm, grace, small_coreset):
    Path("bare/bin").mkdir(parents=True)
    for tool in ("clang", "opt", "llc", "llvm-size"):
        Path("bare/bin", tool).symlink_to(llvm.tool(tool))
    [record] = grace("tune", EXAMPLE, "--llvm", "bare", "--refine", "none", "--json").records
    assert record["tuned"] < record["baseline"] and record["failures"] == 0


def test_leakage_sees_through_renaming_and_small_edits(llvm, grace):
    for folder in ("train", "test"):
        Path(folder).mkdir()
    renamed = re.sub(r"\b(main|i|line|script)\b", r"other_\1", EXAMPLE.read_text())
    Path("copy.c").write_text(f"int added(int x) {{ return x * 7; }}\n{renamed}")
    front_end(llvm, EXAMPLE, Path("test/console.ll"), "-g")
    front_end(llvm, Path("copy.c"), Path("train/copy.bc"))
    front_end(llvm, KERNELS / "search.c", Path("train/other.bc"))
    [pair] = grace("corpus", "leakage", "train", "test", "--json").records
    assert (pair["train"], pair["test"]) == ("train/copy.bc", "test/console.ll")
    assert 0.95 < pair["similarity"] < 1
    assert "1 pairs at 80%" in grace("corpus", "leakage", "train", "test").stdout


@pytest.mark.parametrize("command", [("bench",), ("baselines", "train")])
def test_help_names_the_default_objective(grace, command):
    assert "instcount (default)" in grace(*command, "--help").stdout
