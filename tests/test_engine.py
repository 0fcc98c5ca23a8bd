import random
import struct
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from support import CASES, EXAMPLE, count_after, run, size_of, slow_ir, wait_for

from grace.core import catalogue, pipeline
from grace.core.outcome import Crashed, Invalid, Measured, OutOfMemory, TimedOut
from grace.core.queries import Audit, Measure
from grace.core.recipe import Recipe, Tail
from grace.core.trial import Source, Trial, branch_points
from grace.engine.cache import Cache
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain.objects import object_size

OZ = catalogue.OZ


def random_sequences(major, count):
    rng = random.Random(major)
    passes = catalogue.usable(None, major, "stable")
    return [("sroa", *rng.choices(passes, k=rng.randint(1, 12))) for _ in range(count)]


def workers(parent=None):
    children = (parent or psutil.Process()).children(recursive=True)
    return [c for c in children if c.status() != "zombie" and "grace.worker" in c.cmdline()]


@pytest.mark.parametrize("debug", [(), ("-g",)])
def test_the_fast_path_agrees_with_opt(each_llvm, engine_for, load, debug):
    engine = engine_for(each_llvm)
    program = load(engine, EXAMPLE, *debug)
    cuts = branch_points([OZ, *random_sequences(each_llvm.major, 9)])
    evaluator = WorkerEvaluator(engine, "instcount")
    texts = [pipeline.pipeline_text(genes, each_llvm.major) for genes in cuts]
    stock = [count_after(each_llvm, "console.bc", text) for text in texts]
    exact = evaluator.measure([Trial(program, genes, exact=True) for genes in cuts])
    assert [outcome.cost for outcome in exact] == stock
    shared = evaluator.measure([Trial(program, genes, cuts[genes]) for genes in cuts])
    assert [outcome.cost for outcome in shared] == pytest.approx(stock, rel=0.02)


def test_a_per_function_choice_in_a_worker_agrees_with_opt(each_llvm, engine_for, load):
    engine = engine_for(each_llvm)
    program = load(engine)
    tails = (
        Tail(("sroa", "gvn"), {"main": "minsize optsize"}),
        Tail((), {"crc16": "minsize optsize"}),
    )
    recipe = Recipe(("function-attrs",), tails)
    for flags in recipe.opt_runs(each_llvm.major, needs_lowering=False):
        run(each_llvm.tool("opt"), *flags, "console.bc", "-o", "console.bc")
    trials = [Trial(program, recipe=r) for r in (recipe, Recipe(("function-attrs", "sroa", "gvn")))]
    chosen, everywhere = WorkerEvaluator(engine, "instcount").measure(trials)
    assert everywhere.cost < chosen.cost == count_after(each_llvm, "console.bc")
    assert chosen.cost < program.facts.instructions


def test_jobs_and_batching_do_not_change_an_outcome(llvm, engine_for, load):
    one, two = engine_for(llvm, no_cache=True), engine_for(llvm, jobs=2, no_cache=True)
    program = load(one)
    cuts = branch_points(random_sequences(18, 10))
    trials = [Trial(program, genes, cuts[genes]) for genes in cuts]
    singly = [WorkerEvaluator(one, "size").measure([trial])[0] for trial in reversed(trials)]
    assert WorkerEvaluator(two, "size").measure(trials) == singly[::-1]
    assert len(workers()) == 3  # the one input was spread over both of the second engine's workers


def test_an_option_does_not_leak_into_the_next_trial(each_llvm, engine_for, load):
    engine = engine_for(each_llvm, no_cache=True)
    program = load(engine)
    order = [
        OZ,
        ("-inline-threshold=120", *OZ),
        OZ,
        (*OZ, "-disable-lsr=true", "-enable-misched=false"),
        (*OZ, "dce"),
    ]
    costs = [WorkerEvaluator(engine, "size").measure([Trial(program, g)])[0].cost for g in order]
    assert costs[0] == costs[2] == costs[4]
    assert costs[0] not in (costs[1], costs[3])


def test_a_worker_killed_mid_trial_loses_nothing_else(llvm, engine_for):
    engine = engine_for(llvm)
    [program] = engine.load([Source("slow.ll", slow_ir())])
    trials = [Trial(program, (f"default<O{level}>",) * 2) for level in "123"]
    [worker] = workers()
    idle = sum(worker.cpu_times()[:2])

    def kill_when_busy():
        wait_for(lambda: sum(worker.cpu_times()[:2]) > idle + 0.1)
        worker.kill()

    killer = threading.Thread(target=kill_when_busy)
    killer.start()
    first = WorkerEvaluator(engine, "instcount").measure(trials)
    killer.join()
    again = WorkerEvaluator(engine, "instcount").measure(trials)  # the crash was not cached
    assert all(isinstance(outcome, Measured) for outcome in again)
    [lost] = [a for a, b in zip(first, again, strict=True) if a != b]
    assert isinstance(lost, Crashed)


def test_a_fatal_error_costs_one_trial_and_gives_its_reason(llvm, engine_for, load):
    engine = engine_for(llvm)
    source = load(engine, CASES / "fixpoint.c").source
    stages = ["function(dce)", "function(sroa,instcombine)", "globaldce"]
    before, fatal, after = engine.ask([(source, Measure("instcount", (), (s,))) for s in stages])
    assert isinstance(before, Measured) and isinstance(after, Measured)
    assert isinstance(fatal, Crashed) and "fixpoint" in fatal.reason


def test_a_slow_trial_times_out_alone(llvm, engine_for):
    [program] = engine_for(llvm).load([Source("slow.ll", slow_ir())])
    evaluator = WorkerEvaluator(engine_for(llvm, trial_seconds=1.5), "instcount")
    slow, quick = evaluator.measure(
        [Trial(program, ("default<O3>",) * 200), Trial(program, ("dce",))]
    )
    assert isinstance(slow, TimedOut)
    assert quick == Measured(4000)


def test_a_memory_blow_up_is_reported_as_such(llvm, engine_for):
    # Each level calls the one below twice, so inlining all of it takes 2 ** 26 calls.
    levels = "".join(
        f"define internal void @f{n}() alwaysinline {{\n"
        f" call void @f{n - 1}()\n call void @f{n - 1}()\n ret void\n}}\n"
        for n in range(1, 27)
    )
    text = f"declare void @f0()\n{levels}define void @top() {{\n call void @f26()\n ret void\n}}"
    source = Source("doubling.ll", text.encode())
    queries = [Measure("instcount", (), (stage,)) for stage in ("always-inline", "globaldce")]
    blown, fine = engine_for(llvm, trial_memory_mb=150).ask([(source, q) for q in queries])
    assert isinstance(blown, OutOfMemory)
    assert fine == Measured(80)


def test_no_worker_outlives_a_killed_parent(small_coreset):
    Path("slow.ll").write_bytes(slow_ir(1500))
    command = [sys.executable, "-m", "grace", "tune", "slow.ll", "--objective", "instcount"]
    with subprocess.Popen(command) as process:
        found = wait_for(lambda: workers(psutil.Process(process.pid)))
        process.kill()
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in found), 10)


def test_cached_answers_need_no_worker(llvm, engine_for, load):
    with engine_for(llvm) as first:
        program = load(first)
        expected = WorkerEvaluator(first, "size").measure([Trial(program, OZ)])
    second = engine_for(llvm)
    assert WorkerEvaluator(second, "size").measure([Trial(program, OZ)]) == expected
    assert workers() == []
    assert WorkerEvaluator(second, "instcount").measure([Trial(program, OZ)]) != expected


def test_the_cache_keeps_to_its_size(tmp_path):
    cache = Cache(tmp_path / "capped", size_mb=1)
    for batch in range(40):
        cache.put([(b"%d.%d" % (batch, n), bytes(1000)) for n in range(100)])
    assert list(cache.get([b"0.0", b"39.99"])) == [b"39.99"]
    cache.close()
    assert sum(file.stat().st_size for file in (tmp_path / "capped").iterdir()) < 1.5e6


def test_a_crash_is_blamed_on_the_bitcode_only_if_it_cannot_be_read(llvm, engine_for, load):
    engine, crash = engine_for(llvm), Crashed("LLVM crashed")
    whole = load(engine).source
    assert str(engine.refusal(whole, crash)) == f"{whole.name}: LLVM crashed"
    assert "damaged bitcode" in str(engine.refusal(Source("cut.bc", whole.data[:400]), crash))
    # Bitcode for Apple's systems stands behind a header.
    wrapped = struct.pack("<5I", 0x0B17C0DE, 0, 20, len(whole.data), 7) + whole.data[:400]
    assert "damaged bitcode" in str(engine.refusal(Source("cut.bc", wrapped), crash))


def test_a_damaged_cache_is_left_out(grace, small_coreset, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "results-1.sqlite").write_bytes(b"rubbish" * 500)
    assert "without the cache" in grace("tune", EXAMPLE, "--refine", "none").stderr
    grace("cache", "clear")
    assert grace("tune", EXAMPLE, "--refine", "none").stderr == ""


@pytest.mark.parametrize(
    ("case", "flags", "genes", "reason"),
    [
        ("outliner_imm.c", (), ("sroa", "iroutliner"), "invalid IR"),
        ("fortify.c", ("-D_FORTIFY_SOURCE=2",), ("lower-constant-intrinsics", *OZ), "__memcpy_chk"),
        ("asm_bad.c", (), OZ, "notaninstruction"),
    ],
)
def test_a_wrong_result_is_a_failure(each_llvm, engine_for, load, case, flags, genes, reason):
    engine = engine_for(each_llvm)
    [outcome] = WorkerEvaluator(engine, "size").measure(
        [Trial(load(engine, CASES / case, *flags), genes)]
    )
    assert isinstance(outcome, Invalid) and reason in outcome.reason


def test_losing_an_exported_symbol_is_a_failure(llvm, engine_for, load):
    engine = engine_for(llvm)
    program = load(engine, CASES / "ctor.c")
    run(
        llvm.tool("opt"),
        "-passes=internalize",
        "-internalize-public-api-list=main",
        "ctor.bc",
        "-o",
        "x.bc",
    )
    audit = Audit("instcount", Path("x.bc").read_bytes())
    assert engine.ask([(program.source, audit)]) == [Invalid("loses the symbol spare")]


def test_a_reference_that_oz_removes_may_not_come_back(llvm, engine_for, load):
    Path("c99.c").write_text("inline int one(void) { return 1; }\nint f(void) { return one(); }\n")
    engine = engine_for(llvm)
    program = load(engine, Path("c99.c"))
    kept, inlined = WorkerEvaluator(engine, "size").measure(
        [Trial(program, g) for g in [("sroa",), OZ]]
    )
    assert kept == Invalid("needs one, which the standard pipeline does not")
    assert isinstance(inlined, Measured)


@pytest.mark.parametrize(
    "target",
    ["x86_64-linux-gnu", "thumbv7em-none-eabi", "powerpc-linux-gnu", "wasm32", "arm64-apple-macos"],
)
def test_object_size_is_what_llvm_size_says(llvm, clang, target):
    Path("x.c").write_text(
        "int a = 1, b[9]; const int c[5] = {1};\nint f(int i) { return c[i] + b[i] + a; }"
    )
    run(clang, f"--target={target}", "-Oz", "-c", "x.c")
    assert object_size(Path("x.o").read_bytes(), llvm.tool("llvm-size")) == size_of(llvm, "x.o") > 0
