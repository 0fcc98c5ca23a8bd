"""`cycles` and `runtime`. No test here depends on how fast this machine is."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, run, write_coreset

from grace.core import catalogue, reasons
from grace.core.outcome import Crashed, Invalid, Measured
from grace.core.queries import Measure
from grace.core.shell import Finished
from grace.core.speedup import Speedup
from grace.core.trial import NEVER, Trial
from grace.coreset import shipped
from grace.evaluators.clock import Clock
from grace.evaluators.workers import WorkerEvaluator
from grace.objectives.runtime import O3_COST
from grace.project.heat import hot_units

TIMED = ROOT / "corpus" / "timed"
# A call of puts marks the one build that a workload should treat specially: -O3 removes it.
MARKED = """
int puts(const char *);
void hello(void) { puts("hello"); }
static int zero(int x) { return x - x; }
int work(int x) { if (zero(x) * x) puts("marked"); return x + 1; }
"""
IS_MARKED = "grep -q marked"


def noisy(seconds, rng):
    return lambda limit: Finished(0, seconds * rng.lognormvariate(0, 0.1), "")


def claims(true_speedup, rng):
    clock = Clock(noisy(1, rng), output_varies=False)
    entrants = {n: noisy(1 / true_speedup if n == 7 else 1, rng) for n in range(16)}
    [leader, *_] = clock.race(entrants, 3, NEVER, print)
    return clock.compare(entrants[leader]).is_significant


def test_noise_is_seldom_a_speedup_and_a_real_one_is_found():
    rng = random.Random(0)
    assert sum(claims(1, rng) for _ in range(100)) <= 2
    assert sum(claims(1.4, rng) for _ in range(100)) >= 95


def test_the_interval_is_the_sign_tests():
    # Of 20 pairs, the fourth from each end: 2 * P(X <= 3) = 0.0026, and 2 * P(X <= 4) = 0.012.
    speedup = Speedup.of([(n, 1) for n in range(1, 21)])
    assert (speedup.low, speedup.ratio, speedup.high) == (4, 10.5, 17)


@pytest.fixture
def marked():
    Path("work.c").write_text(MARKED)
    write_coreset(
        Path("c.json"), ["mem2reg"], ["mem2reg", "strip-dead-prototypes"], ["default<O3>"]
    )
    return ("--objective", "runtime", "--coreset", "c.json", "--refine", "none")


def test_a_faster_candidate_ships_with_its_interval(grace, marked):
    workload = f"echo x >> runs; {IS_MARKED} {{}} || sleep 0.03"
    [record] = grace("tune", "work.c", "-o", "work.o", *marked, "--run", workload, "--json").records
    assert not record["fell_back"] and record["evaluations"] == 3
    assert 1 < record["speedup"]["low"] <= record["baseline"] / record["tuned"] + 0.001
    assert b"marked" in Path("work.o").read_bytes()
    # Two of the three have the code of another, and are never run.
    assert (
        len(Path("runs").read_text().split()) == 2 + 2 * 3 + 1 + 1 + 2 * record["speedup"]["pairs"]
    )


@pytest.mark.parametrize(
    ("workload", "words", "reason"),
    [
        ("exit 3", (), "exits with 3, not 0"),
        ("echo other", (), "prints something else"),
        ("true", ("--check", f"! {IS_MARKED} {{}}"), "fails --check"),
        ("true", ("--link", f"! {IS_MARKED} {{}}"), "fails --link"),
        ("echo other", ("--output-varies",), None),
    ],
)
def test_a_candidate_that_behaves_otherwise_is_rejected(
    clang, grace, marked, workload, words, reason
):
    line = f"if {IS_MARKED} {{}}; then {workload}; else sleep 0.02; fi"
    command = ("tune", "work.c", "-o", "work.o", *marked, "--run", line, *words, "--json")
    [record] = grace(*command).records
    assert record.get("rejected") == ({reason: 1} if reason else None)
    run(clang, "-O3", "-c", "work.c", "-o", "plain.o")
    is_plain = Path("work.o").read_bytes() == Path("plain.o").read_bytes()
    assert record["fell_back"] == is_plain == bool(reason)


def test_a_build_that_blows_up_is_cut_off(grace, marked):
    loops = " ".join(f"for (int i{n} = 0; i{n} < 8; i{n}++)" for n in range(4))
    nests = (f"void nest{n}(void) {{ {loops} tick(i0 + {n}); }}" for n in range(150))
    Path("work.c").write_text("\n".join([MARKED, "void tick(int);", *nests]))
    blowing_up = ["-unroll-count=8", *["default<O3>"] * 12]
    write_coreset(Path("c.json"), ["mem2reg"], blowing_up)
    workload = ("--run", f"{IS_MARKED} {{}} || sleep 0.03", "--jobs", "1")
    done = grace("tune", "work.c", *marked, *workload, "--json", "--verbose")
    assert not done.records[0]["fell_back"] and done.records[0]["failures"] == 1
    assert int(re.search(r"took longer than (\d+) s", done.stderr)[1]) < 30


def test_a_check_sees_the_file_that_its_own_link_wrote(grace, marked):
    words = ("--link", "cp {} fixed", "--check", "cmp {} fixed", "--json")
    write_coreset(Path("c.json"), ["mem2reg"], ["mem2reg", "inline"])
    [record] = grace(
        "tune", "work.c", *marked, "--run", f"{IS_MARKED} {{}} || sleep 0.02", *words
    ).records
    assert "rejected" not in record and not record["fell_back"]


def test_a_candidate_that_hangs_is_rejected():
    clock, rejected = Clock(noisy(1, random.Random(0)), output_varies=False), []
    hung = {"hung": lambda limit: Finished(None, limit, "")}
    assert clock.race(hung, 1, NEVER, lambda *why: rejected.append(why)) == {}
    assert rejected == [("hung", reasons.RUN_TIMED_OUT)]


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ((), 2, "needs --run"),
        (("--run", "./app"), 2, "must name the candidate"),
        (("--run", "{exe}"), 2, "needs a --link"),
        (("--run", "date +%N {} 2>&1; echo $$"), 1, "--output-varies"),
        (("--run", "no-such-program {}"), 1, "exited with 127"),
    ],
)
def test_a_workload_that_cannot_be_timed_says_why(grace, marked, words, status, cause):
    assert cause in grace("tune", "work.c", *marked, *words, status=status).stderr


@pytest.mark.thorough
def test_with_no_profile_a_project_probes_for_its_hot_unit(clang, grace, marked):
    """The hot unit is slow with no passes at all, and fast with only mem2reg."""
    Path("cold.c").write_text("int work(int); int main(void) { return work(-1); }")
    Path("Makefile").write_text("app: work.o cold.o\n\t$(CC) $^ -o $@\nCFLAGS = -O2\n")
    write_coreset(Path("c.json"), ["inline", "mem2reg", "globaldce"])
    workload = (
        f"./app && if ! {IS_MARKED} app; then sleep 0.04; elif grep -q zero app; then sleep 0.2; fi"
    )
    workloads = ("--run", f"LLVM_PROFILE_FILE=/dev/null {workload}", "--run", "true")
    done = grace("project", "--build", 'make CC="$CC"', *marked, *workloads, "--json")
    assert "tuning without a profile: --run wrote no counts" in done.stderr
    cold, hot = done.records
    assert (cold["evaluations"], cold["fell_back"]) == (0, True)
    assert hot["speedup"]["workloads"][0]["low"] > 1 and b"marked" in Path("app").read_bytes()
    assert {u["kind"] for u in json.loads(Path("grace.lock").read_text())["units"]} == {"runtime"}
    tuned = Path("work.o").read_bytes()
    run("make", "-B", f"CC=grace-cc {clang}")
    assert Path("work.o").read_bytes() == tuned
    Path("work.c").write_text(MARKED.replace("x + 1", "x + 2"))
    run("make", f"CC=grace-cc {clang}")
    assert b"marked" in Path("work.o").read_bytes() != tuned

    done = grace("project", "--build", 'make -B CC="$CC"', *marked, "--run", "sleep 0.02")
    assert "Nothing made --run significantly faster" in done.stdout
    assert b"marked" not in Path("app").read_bytes()


def test_no_gene_for_speed_reorders_floating_point_sums(llvm, clang, load, engine_for):
    Path("sum.c").write_text(
        "float x[999];\n"
        "__attribute__((noinline)) float sum(float *x, int n) {\n"
        "  float s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }\n"
        "int main(void) { volatile int n = 999; union { float f; int i; } u;\n"
        "  for (int i = 0; i < n; i++) x[i] = (i % 2 ? 1e6f : -1e6f) / (i + 1);\n"
        "  u.f = sum(x, n); return u.i; }\n"
    )
    engine = engine_for(llvm)
    program = load(engine, Path("sum.c"), "-O3")
    options = [g for g in catalogue.usable("speed", 18, "stable") if g[0] == "-"]
    sequences = [catalogue.normal((*catalogue.O3, option)) for option in options]
    sequences += [entry.genes for entry in shipped.find("speed").sequences]
    outcomes = WorkerEvaluator(engine, "runtime").measure([Trial(program, s) for s in sequences])
    assert {type(outcome) for outcome in outcomes} == {Measured}


def test_training_times_main_and_refuses_a_wrong_result(llvm, load, engine_for):
    shutil.copy(ROOT / "tests" / "cases" / "newgvn_lookup.c", "lookup.c")
    text = Path("lookup.c").read_text().replace("int main(", "int printed(")
    own = "int printf(const char *f, ...) { __builtin_va_list a; __builtin_va_start(a, f); "
    own += "return seen = __builtin_va_arg(a, int); }"
    Path("lookup.c").write_text(
        f"{text}\nint seen;\n{own}\nint main(void) {{ printed(); return seen; }}"
    )
    engine = engine_for(llvm)
    lookup, fir = (load(engine, p, "-O3") for p in (Path("lookup.c"), TIMED / "signal" / "fir.c"))
    trials = [Trial(fir, catalogue.O3), Trial(fir, ()), Trial(lookup, ("newgvn", *catalogue.O3))]
    same, unoptimised, wrong = WorkerEvaluator(engine, "runtime").measure(trials)
    assert same == Measured(O3_COST) and isinstance(unoptimised, Measured)
    assert wrong == Invalid("main returns something else than it does under -O3")


def test_training_times_a_program_that_needs_the_compiler_s_libraries(llvm, load, engine_for):
    Path("wide.cpp").write_text(
        "volatile unsigned __int128 wide = 3;"
        "int main() { static int *third = new int(wide * wide / wide); return *third; }"
    )
    engine = engine_for(llvm)
    trial = Trial(load(engine, Path("wide.cpp"), "-O3"), ())
    assert isinstance(*WorkerEvaluator(engine, "runtime").measure([trial]), Measured)


def stock_cycles(toolchain, path, cpu):
    target = ("-mtriple=x86_64", f"-mcpu={cpu}")
    assembly = run(toolchain.tool("llc"), *target, path, "-o", "-")
    return int(
        re.search(
            r"Total Cycles: +(\d+)", run(toolchain.tool("llvm-mca"), *target, input=assembly)
        )[1]
    )


@pytest.mark.parametrize(
    ("triple", "cpu"), [("x86_64-apple-macos", "skylake"), ("x86_64-linux", "znver3")]
)
def test_cycles_are_those_of_stock_tools(each_llvm, grace, triple, cpu):
    source, opt = ROOT / "benchmarks" / "kernels" / "search.c", each_llvm.tool("opt")
    no_passes = ("-ffreestanding", "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S")
    run(each_llvm.tool("clang"), f"--target={triple}", *no_passes, source, "-o", "in.ll")
    words = ("tune", "in.ll", "--objective", "cycles", "--top", 6, "--llvm", each_llvm.major)
    chosen = ("--mcpu", cpu) if cpu != "skylake" else ()
    [record] = grace(*words, *chosen, "-o", "out.bc", "--json").records
    run(opt, "-O3", "in.ll", "-o", "o3.bc")
    assert record["baseline"] == stock_cycles(each_llvm, "o3.bc", cpu)
    assert record["baseline"] > record["tuned"] == stock_cycles(each_llvm, "out.bc", cpu)
    assert record["evaluations"] == 7


def test_cycles_say_that_they_are_an_estimate_and_what_they_cannot_read(grace):
    words = ("--objective", "cycles", "--top", "1")
    assert "--objective runtime" in grace("tune", EXAMPLE, *words).stdout
    assert "not a recognized" in grace("tune", EXAMPLE, *words, "--mcpu", "z80", status=1).stderr
    Path("data.c").write_text("int x = 1;")
    assert "llvm-mca cannot read" in grace("tune", "data.c", *words, status=1).stderr
    assert "--mcpu" in grace("tune", "data.c", *words, "--", "--target=aarch64", status=1).stderr


def test_batched_cycles_equal_single_ones_and_a_death_is_charged_to_its_trial(
    llvm, load, engine_for
):
    sequences = [entry.genes for entry in shipped.find("cycles").sequences[:4]]
    together, apart = engine_for(llvm, no_cache=True), engine_for(llvm, no_cache=True)
    program = load(together)
    trials = [Trial(program, genes) for genes in sequences]
    outcomes = WorkerEvaluator(together, "cycles").measure(trials)
    assert outcomes == [WorkerEvaluator(apart, "cycles").measure([trial])[0] for trial in trials]
    good = [Measure("cycles", (), (passes,)) for passes in ("default<O1>", "default<O2>")]
    fatal = Measure("cycles", (), ("function(loop(licm))",))
    answers = together.ask([(program.source, query) for query in (good[0], fatal, good[1])])
    assert [type(answer) for answer in answers] == [Measured, Crashed, Measured]


def test_hot_units_are_found_in_few_runs():
    heat, asked = {3: 0.5, 20: 2.0, 21: 0.01}, []

    def slowdown(units):
        asked.append(units)
        return sum(heat.get(unit, 0) for unit in units)

    assert list(hot_units(range(32), slowdown, NEVER)) == [20, 3] and len(asked) == 19
