"""LLVM 10, the paper's release: its `opt`, its in-process passes, and training on it."""

import csv
import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, EXAMPLE, ROOT, run

from grace.core import catalogue, pipeline
from grace.core.outcome import Measured
from grace.core.queries import Conditions
from grace.core.trial import Source, Trial
from grace.coreset import shipped
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain import discovery
from grace.toolchain.model import READING_MAJORS

KERNELS = ROOT / "benchmarks" / "kernels"
GENES = catalogue.usable(None, 10, "unsound")


@pytest.fixture
def engine(engine_for):
    return engine_for(discovery.select("10", ("clang",), READING_MAJORS))


def test_passes_in_process_count_as_opt_does(engine, load):
    rng = random.Random(0)
    levels = [gene for gene in GENES if gene.startswith("default<")]
    shuffled = rng.sample(GENES, len(GENES))
    sequences = [(), *((level,) for level in levels), ("default<O3>", "default<O1>", "sroa") * 2]
    sequences += [("sroa", *shuffled[start : start + 15]) for start in range(0, len(GENES), 15)]
    programs = [load(engine, KERNELS / "gemm.c", "-g"), load(engine, CASES / "invoke.cpp")]
    trials = [Trial(program, sequence) for program in programs for sequence in sequences]
    conditions = Conditions(counts_debug=True)
    by_opt = WorkerEvaluator(engine, "instcount", conditions=conditions).measure(trials)
    assert (
        WorkerEvaluator(engine, "instcount", conditions=conditions, for_training=True).measure(
            trials
        )
        == by_opt
    )
    assert len({outcome.cost for outcome in by_opt}) > 10


def test_trials_that_share_a_prefix_count_as_opt_does(engine, load):
    sequences = [
        ("sroa", "inline", "instcombine", "simplifycfg", "globaldce", "gvn"),
        ("sroa", "loop-rotate", "licm", "loop-unroll", "indvars", "loop-deletion", "simplifycfg"),
        ("inline", "sroa", "default<Oz>", "reg2mem", "gvn", "default<Oz>", "licm", "dse"),
        ("default<O1>", "loop-rotate", "licm", "gvn", "dse"),
    ]
    programs = [load(engine, path, "-O2") for path in (KERNELS / "gemm.c", EXAMPLE)]
    whole = [Trial(program, sequence) for program in programs for sequence in sequences]
    cut = [Trial(t.program, t.genes, tuple(range(1, len(t.genes)))) for t in whole]
    in_process = WorkerEvaluator(engine, "instcount", for_training=True).measure(cut)
    by_opt = WorkerEvaluator(engine, "instcount").measure(whole)
    assert [o.cost for o in in_process] == pytest.approx([o.cost for o in by_opt], rel=0.003)


@pytest.mark.parametrize("between", [(), ("dse",)])
def test_gvn_after_memcpyopt_keeps_what_the_program_does(engine, load, between):
    tool = engine.toolchain.tool
    program = load(engine, CASES / "running_totals.c", "-O2")
    Path("a.bc").write_bytes(program.source.data)
    genes = ("mem2reg", "reg2mem", "memcpyopt", *between, "gvn", "sroa", "adce")

    def printed_after(flags):
        run(tool("opt"), *flags, "a.bc", "-o", "b.bc")
        return run(tool("lli"), "b.bc").strip()

    unguarded = ",".join(pipeline.passes_text((gene,), 10) for gene in genes)
    assert printed_after(pipeline.opt_flags(unguarded, 10)) != "10 56 124"
    assert printed_after(pipeline.pipeline_text(genes, 10).split()) == "10 56 124"
    trials = [Trial(program, genes), Trial(program, genes, tuple(range(1, len(genes))))]
    whole, cut = WorkerEvaluator(engine, "instcount").measure(trials)
    assert whole == cut


def test_no_gene_hands_memcpyopts_analysis_on_to_gvn(engine):
    Path("empty.ll").touch()
    opt = (engine.toolchain.tool("opt"), "empty.ll", "-disable-output", "-debug-pass=Arguments")
    for gene in GENES:
        # The gene stands twice since a level's second run is dropped.
        flags = pipeline.pipeline_text((gene, "memcpyopt", gene, "gvn"), 10).split()
        schedule = subprocess.run([*opt, *flags], capture_output=True, text=True).stderr
        assert "-memdep" in schedule.rpartition(" -gvn ")[0].rpartition("-memcpyopt")[2], gene


@pytest.fixture
def slices_with_debug(grace):
    units = [
        {"directory": str(path.parent), "file": path.name, "arguments": ["cc", "-c", path.name]}
        for path in (EXAMPLE, *sorted(KERNELS.glob("*.c"))[:3])
    ]
    Path("commands.json").write_text(json.dumps(units))
    kinds = ("--kinds", "O2-g", "--per-package", 1)
    grace("corpus", "build", "commands.json", "-o", "units", *kinds, "--llvm", 10)
    assert len(list(Path("units").rglob("*.bc"))) == 2
    grace("corpus", "slice", "units", "-o", "slices", "--per-package", 1, "--llvm", 10)
    return "slices"


def test_improving_puts_a_newly_admitted_gene_before_the_old_sequences(grace, slices_with_debug):
    Path("a.txt").write_text("-mem2reg -instcombine -simplifycfg")
    grace("coreset", "import", "a.txt", "-o", "a.json")
    words = ("train", slices_with_debug, "-o", "b.json", "-k", 1, "--effort", 0.01, "--llvm", 10)
    words += ("--objective", "instcount", "--count-debug", "--passes", "unsound", "--json")
    [coreset] = grace(*words, "--improve", 1, "--start-from", "a.json", "--allowance", 9).records
    assert "strip" in coreset["sequences"][0]["genes"]


@pytest.mark.thorough
def test_training_that_counts_debug_calls_learns_to_strip_them(grace, slices_with_debug):
    words = ("train", slices_with_debug, "-o", "c.json", "-k", 1, "--effort", 0.01, "--count-debug")
    assert "needs --objective instcount" in grace(*words, "--objective", "size", status=2).stderr
    words += ("--objective", "instcount", "--passes", "unsound", "--llvm", 10, "--json")
    [coreset] = grace(*words).records
    assert "strip" in coreset["sequences"][0]["genes"]
    assert "--count-debug" in coreset["training"]["command"]


def test_it_has_a_coreset_of_its_own_whose_unsound_genes_need_asking_for(grace):
    Path("throws.ll").write_text(
        """declare void @may_throw()
declare i32 @personality(...)
define void @f() personality i32 (...)* @personality {
  invoke void @may_throw() to label %done unwind label %caught
caught:
  %error = landingpad { i8*, i32 } catch i8* null
  call void @may_throw()
  br label %done
done:
  ret void
}
"""
    )
    words = ("tune", "throws.ll", "--objective", "instcount", "--llvm", 10, "--json")
    words += ("--top", 10, "--refine", "none")
    [sound], [unsound] = grace(*words).records, grace(*words, "--passes", "unsound").records
    assert "lowerinvoke" not in sound["pipeline"]
    assert "lowerinvoke" in unsound["pipeline"] and unsound["tuned"] == 2


def test_opt_runs_every_gene_and_a_coreset_of_a_later_release(engine):
    text = b"define i32 @f(i32 %x) {\n  %p = alloca i32\n  store i32 %x, i32* %p\n"
    text += b"  %y = load i32, i32* %p\n  ret i32 %y\n}\n"
    program, broken = engine.load([Source("f.ll", text), Source("b.ll", b"define")])
    assert "b.ll: 1:7" in str(broken)
    genes = catalogue.usable("size", 10, "unsound")
    coreset = catalogue.restrict((e.genes for e in shipped.find("instcount").sequences[:12]), genes)
    groups = [("sroa", *genes[start : start + 10]) for start in range(0, len(genes), 10)]
    outcomes = WorkerEvaluator(engine, "instcount").measure(
        [Trial(program, s) for s in (*coreset, *groups)]
    )
    assert {type(outcome) for outcome in outcomes} == {Measured}


@pytest.mark.thorough
def test_the_published_coreset_gives_the_published_counts(grace, suites):
    grace("coreset", "import", suites / "published_coreset.txt", "-o", "published.json")
    with (suites / "published_coreset_llvm10.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["input"] != row["input_with_debug"]]
    row = min(rows, key=lambda row: int(row["input_with_debug"]))
    Path("one", row["program"]).parent.mkdir(parents=True)
    shutil.copy(suites / "llvm10" / row["program"], Path("one", row["program"]))
    words = ("bench", "one", "--llvm", 10, "--methods", "coreset:published.json", "--json")
    [paper] = grace(*words, "--protocol", "paper").records
    [sound] = grace(*words, "--passes", "experimental").records
    found = (paper["baseline"], paper["tuned"], sound["baseline"], sound["best_before_fallback"])
    assert found == tuple(
        int(row[k]) for k in ("oz_with_debug", "best_as_published", "oz", "best_sound")
    )
