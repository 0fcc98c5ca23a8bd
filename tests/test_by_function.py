"""Decisions by callee and by function: how they are applied, sized on excerpts, and replayed."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from support import CASES, EXAMPLE, build, output_of, run, size_of, verdicts, write_coreset

from grace import objectives
from grace.core.calls import Node
from grace.core.catalogue import OZ
from grace.core.errors import UsageError
from grace.core.outcome import Measured
from grace.core.queries import Conditions
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Excerpt, Trial
from grace.evaluators.workers import WorkerEvaluator
from grace.lock import LockEntry, check_recipe
from grace.search.climbing import Climber
from grace.search.hosts import Host, Hosting
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy
from grace.stages.tail_sizer import TailSizer
from grace.stages.tails import ClimbByFunction

PARTS = CASES / "parts.cpp"
TAILS = (
    ("attribute<frame-pointer>",),
    ("attribute<optsize>", "function-simplification<O2>"),
    ("attribute<no-jump-tables>", "reg2mem", "sroa"),
    ("odds<first>", "block-order<1>", "simplifycfg", "odds<drawn;2>"),
    ("-unroll-threshold=50", "loop-rotate", "loop-unroll", "lowerswitch"),
)
SMALL = "{ for (int i = 0; i < 3; i++) port = port * n + i; }"


def drawn_tails(evaluator, program):
    names = evaluator.graph(program, Recipe(OZ)).nodes
    return {name: TAILS[number % len(TAILS)] for number, name in enumerate(names)}


@pytest.mark.parametrize("source", [EXAMPLE, PARTS])
def test_excerpts_add_up_to_the_whole_build(llvm, engine_for, load, source):
    engine = engine_for(llvm)
    program, evaluator = load(engine, source), WorkerEvaluator(engine, "size")
    tails = drawn_tails(evaluator, program)
    change = Recipe(()).with_tails(tails)

    def one_by_one(change):
        excerpts = [Excerpt(Recipe(OZ), (name,), (), change) for name in tails]
        return {f: s for a in evaluator.size(program, excerpts) for f, s in a.functions.items()}

    plain, changed = one_by_one(Recipe(())), one_by_one(change)
    predicted = sum(changed[f].flash - plain[f].flash for f in tails)
    recipes = (Recipe(OZ), Recipe(OZ).with_tails(tails))
    before, after = (size_of(llvm, build(llvm, source, r, "a.o")) for r in recipes)
    # Only the padding between functions and tables is no one's.
    assert abs(predicted) > 20 and after - before == pytest.approx(predicted, rel=0.1, abs=12)
    [whole] = evaluator.measure([Trial(program, recipe=recipes[1])])
    assert whole == Measured(pytest.approx(after, abs=16))

    # A worker that remembers no size gives the same, whatever company a function keeps.
    fresh = WorkerEvaluator(engine_for(llvm, no_cache=True), "size")
    [together] = fresh.size(program, [Excerpt(Recipe(OZ), tuple(tails), (), change)])
    assert together.functions == changed


def test_a_copy_keeps_the_code_behind_a_computed_goto(each_llvm, engine_for, load):
    engine = engine_for(each_llvm)
    program = load(engine, PARTS)
    trials = [Trial(program, OZ), Trial(program, OZ, exact=True)]
    copied, exact = WorkerEvaluator(engine, "instcount").measure(trials)
    assert copied.cost == pytest.approx(exact.cost, abs=2)


def test_tails_and_inlining_keep_the_program_and_its_debug_information(each_llvm, engine_for, load):
    engine = engine_for(each_llvm)
    program, evaluator = load(engine, PARTS), WorkerEvaluator(engine, "size")
    inlining = {name: len(name) % 2 == 0 for name in evaluator.graph(program, None).nodes}
    recipe = Recipe(OZ).with_inlining(inlining).with_tails(drawn_tails(evaluator, program))
    build(each_llvm, PARTS, recipe, "a.o", "-g")
    assert output_of(each_llvm, "a.o") == output_of(each_llvm, PARTS)
    assert 'DISubprogram(name: "dispatch"' in run(each_llvm.tool("opt"), "-S", "a.o.bc")
    assert size_of(each_llvm, "a.o") != size_of(
        each_llvm, build(each_llvm, PARTS, Recipe(OZ), "b.o")
    )


def test_a_tail_changes_only_its_own_function(llvm):
    Path("a.c").write_text(f"volatile int port; void one(int n) {SMALL} void two(int n) {SMALL}")
    recipe = Recipe(OZ).with_tails({"two": ("reg2mem",), "gone": ("dce",)})
    one, two = build(llvm, "a.c", recipe, "a.ll").read_text().split("define ")[1:]
    assert "alloca" in two and "alloca" not in one


@pytest.mark.parametrize(
    ("callee", "caller", "is_open"),
    [
        ("", "", True),
        ("noinline", "", False),
        ("weak", "", False),
        ('section(".ramfunc")', "", False),
        ("", 'section(".ramfunc")', False),
        ('target("avx2")', "", False),
        ("no_caller_saved_registers", "no_caller_saved_registers", False),
    ],
)
def test_inlining_is_forced_only_where_the_source_leaves_it_open(llvm, callee, caller, is_open):
    Path("a.c").write_text(
        f"volatile int port; __attribute__(({callee})) void f(int n) {SMALL}\n"
        f"__attribute__(({caller})) void g(int n) {{ f(n); f(n + 1); }}"
    )
    text = build(llvm, "a.c", Recipe(("sroa",), inlining={"f": True}), "a.ll").read_text()
    assert ("call void @f(" not in text) == is_open


def test_an_interrupt_handler_takes_in_no_callee(llvm):
    Path("a.c").write_text(
        f"volatile int port; void f(int n) {SMALL}\n"
        "__attribute__((interrupt)) void g(void) { f(1); f(2); }"
    )
    recipe = Recipe(("sroa",), inlining={"f": True})
    assert "call void @f(" in build(llvm, "a.c", recipe, "a.ll", "--target=riscv32").read_text()


@pytest.mark.parametrize(("attribute", "remains"), [("", True), ("always_inline", False)])
def test_inlining_is_held_back_unless_the_source_demands_it(llvm, attribute, remains):
    Path("a.c").write_text(
        f"volatile int port; __attribute__(({attribute})) static inline void f(int n) {SMALL}\n"
        "void g(int n) { f(n); }"
    )
    text = build(llvm, "a.c", Recipe(OZ, inlining={"f": False}), "a.ll").read_text()
    assert ("@f(" in text) == remains


def test_inline_assembly_keeps_the_frame_pointers_register(llvm):
    Path("a.c").write_text('void f(void) { __asm__ volatile("" ::: "rbp"); } void g(void) {}')
    recipe = Recipe(OZ).with_tails(dict.fromkeys("fg", TAILS[0]))
    text = build(llvm, "a.c", recipe, "a.ll").read_text()
    [group] = re.findall(r'attributes (#\d+) .*"frame-pointer"="all"', text)
    assert re.findall(rf"@(\w)\(\).* {group} ", text) == ["g"]


@pytest.mark.parametrize(
    "statement", ["", '__asm__ volatile("" ::: "s2");', "__builtin_unwind_init();"]
)
def test_a_reserved_register_is_saved_only_where_the_source_needs_that(each_llvm, statement):
    values = [f"v{n}" for n in range(10)]
    body = "".join(f"int {v} = get();" for v in values) + "".join(f"put({v});" for v in values)
    Path("a.c").write_text(f"int get(void); void put(int); void f(void) {{{statement}{body}}}")
    recipe = Recipe(OZ).with_tails({"f": ("attribute<saves-2>",)})
    text = build(each_llvm, "a.c", recipe, "a.s", "--target=riscv32-none-elf").read_text()
    assert bool(re.search(r"sw\s+s2,", text)) == bool(statement)


def test_an_excerpt_names_the_helpers_and_the_frame_that_a_function_needs(llvm, engine_for, load):
    Path("a.c").write_text(
        "void use(char *); long long f(long long a, long long b) {"
        " char room[200]; use(room); return a / b; }"
    )
    engine = engine_for(llvm)
    program = load(engine, Path("a.c"), "--target=riscv32-unknown-elf")
    evaluator = WorkerEvaluator(engine, "size")
    linking = replace(evaluator, conditions=Conditions(linked=True))
    excerpts = [Excerpt(Recipe(OZ), ("f",), (), Recipe(()))]
    loose, linked = (e.size(program, excerpts)[0].functions["f"] for e in (evaluator, linking))
    assert loose.imports == ("__divdi3", "use") and 200 < loose.frame < 260
    assert loose.flash - linked.flash == 8  # the linker shortens both calls


@pytest.mark.parametrize(
    ("target", "outlines"),
    [("thumbv7em-none-eabi", True), ("aarch64-linux-gnu", True), ("x86_64-linux-gnu", False)],
)
def test_a_tail_pays_for_the_outlining_that_it_ends(llvm, engine_for, load, target, outlines):
    stores = "".join(f"port[{n}] = {n + 7};" for n in range(12))
    functions = (f"int f{n}(volatile int *port) {{ {stores} return {n}; }}" for n in range(6))
    Path("a.c").write_text("\n".join(functions))
    engine = engine_for(llvm)
    program = load(engine, Path("a.c"), f"--target={target}")
    ledger = Ledger(lambda stop: WorkerEvaluator(engine, "size"), program)
    sizer = TailSizer(ledger, Recipe(OZ))
    for tail in (("attribute<optsize>",), ("attribute<optsize>", "attribute<minsize>")):
        recipes = (Recipe(OZ), Recipe(OZ).with_tails({"f0": tail}))
        ledger.measure(recipes)
        growth = ledger.costs[recipes[1]] - ledger.costs[recipes[0]]
        assert (growth > 30) == (outlines and len(tail) == 1)
        [sizes] = sizer.sizes([{"f0": tail}])
        assert sizes["f0"].flash - sizer.plain["f0"].flash == pytest.approx(growth, abs=4)


def test_a_climb_keeps_its_own_stems_tails_while_another_stem_leads(llvm, engine_for, load):
    Path("a.c").write_text("".join(f"int {f}(int a) {{ int b = a; return b * a; }}" for f in "fgh"))
    engine = engine_for(llvm)
    ledger = Ledger(lambda stop: WorkerEvaluator(engine, "size"), load(engine, Path("a.c")))
    own, other, tail = Recipe(("adce",)), Recipe(("dce",)), ("sroa",)
    ledger.measure([own, own.with_tails({"f": tail}), other.with_tails({"g": tail, "h": tail})])
    assert ledger.best().stem == other
    strategy = Strategy(
        objective=objectives.find("size"),
        major=llvm.major,
        coreset=(),
        allowed=(),
        standard=OZ,
        refinements=frozenset(),
    )
    stage = ClimbByFunction(ledger, strategy, random.Random(0))
    ledger.allow(NEVER, ledger.evaluations)
    stage.run(None)
    ledger.allow(NEVER)
    stage.conclude()
    assert ledger.best() == own.with_tails(dict.fromkeys("fgh", tail))


def graph_of(entries, **calls):
    return {f: Node(10, dict.fromkeys(to.split(), 1), f in entries) for f, to in calls.items()}


def test_a_flip_touches_only_the_functions_that_hold_its_calls():
    graph = graph_of({"main"}, main="a b far", a="leaf", b="leaf", leaf="", far="", loop="loop")
    hosting = Hosting(graph, ["a", "loop"])
    flip = hosting.flip("leaf")
    assert flip.names == {"leaf", "main", "b"}
    assert flip.after == (Host("b", frozenset({"leaf"})), Host("main", frozenset({"a", "leaf"})))
    assert hosting.inlined == {"a"} and hosting.flip("loop") is None
    companies = list(hosting.companies([*flip.before, *flip.after], 1000))
    assert companies == [list(flip.before), list(flip.after)]


def test_a_climber_adds_up_seeds_that_each_helped():
    climber, rng = Climber(100, [("gvn",), ("sink",), ("dce",)]), random.Random(0)
    offers = [climber.offer(("adce",), rng) for _ in range(3)]
    climber.take(dict(zip(offers, (95, 90, 100), strict=True)))
    assert (climber.tail, climber.size) == (("sink",), 90)
    assert climber.offer(("adce",), rng).tail == ("sink", "gvn")


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(OZ, functions={"f": "-load=evil.so"}),
        Recipe(OZ, functions={"f": "globaldce"}),
        Recipe(OZ, functions={"f": "lowerinvoke"}),
        Recipe(OZ, functions={"f": "dce " * 1000}),
        Recipe(("attribute<optsize>",)),
    ],
)
def test_a_lock_file_names_only_genes_in_their_place(recipe):
    entry = LockEntry("a.c", "", "", "18", "", 2, 1, recipe=recipe)
    with pytest.raises(UsageError):
        check_recipe(Path("grace.lock"), entry)


def test_each_stage_gains_and_jobs_change_nothing(llvm, grace):
    coreset = write_coreset(Path("c.json"), OZ)

    def tuned(refine, jobs=1):
        words = ("--coreset", coreset, "--refine", refine, "--jobs", jobs, "--no-cache", "--json")
        [record] = grace("tune", EXAMPLE, *words).records
        return record["tuned"], record["replay"]

    plain = tuned("none")[0]
    assert all(tuned(refine)[0] < plain for refine in ("inlining", "options"))
    assert tuned("inlining,functions") == tuned("inlining,functions", jobs=2)


def test_an_edit_leaves_the_other_functions_their_decisions(clang, grace, monkeypatch):
    Path("a.c").write_text(EXAMPLE.read_text())
    monkeypatch.setenv("GRACE_CORESET", str(write_coreset(Path("c.json"), OZ)))
    grace("project", "--build", "$CC -Oz -c a.c", "--refine", "inlining,functions")
    lock = json.loads(Path("grace.lock").read_text())
    [entry] = lock["units"]
    assert lock["format"] == 2 and entry["recipe"]["functions"]
    Path("a.c").write_text(EXAMPLE.read_text() + "int added(void) { return 7; }\n")
    grace("stats", "--zero")
    grace("cc", clang, "-Oz", "-c", "a.c")
    [counts] = grace("stats", "--json").records
    assert verdicts(grace) == {"edited-source": 1}
    saved = counts["baseline"] - counts["tuned"]
    assert saved == pytest.approx(entry["baseline"] - entry["tuned"], abs=8)
