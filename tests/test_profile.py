"""Profiles in builds. A workload sleeps by what it finds in the image, so no test is timed."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from profiled_program import MAIN, WORK
from support import run, thorough, write_coreset

from grace import routes, tune_project
from grace.building.coverage import coverage_in, coverage_of
from grace.building.profiling import options_for
from grace.core import reasons
from grace.core.compilation import Compilation
from grace.core.shell import Finished, run_in_turn
from grace.core.trial import NEVER
from grace.evaluators.clock import Clock
from grace.gates import significance
from grace.routes.profile import reading_flags, writing_flags
from grace.routes.step import Step
from grace.toolchain import discovery

INTERPRETER = """
int rand(void);
static int seldom(int x) { return x + rand() * rand() + rand() * rand() - rand() * rand(); }
static __attribute__((noinline)) int idle(int x) { return x % 5 + "ab"[x & 1] - 'b'; }
int work(int n) {
  static void *const steps[] = {&&even, &&odd};
  int last = n < 0 ? seldom(n) + seldom(-n) : idle(n);
even: if (!--n) return last; idle(rand()) > 9 && rand(); goto *steps[rand() & 1];
odd: if (!--n) return last; goto *steps[n & 1];
}
"""
# As clang annotates a loop that ran 50 times, until `next` called `exit`.
MAIN_LOOP = """
declare i1 @next()
define void @parse() !prof !0 {
  br label %again
again:
  %more = call i1 @next()
  br i1 %more, label %again, label %end, !prof !1
end:
  ret void
}
!0 = !{!"function_entry_count", i64 1}
!1 = !{!"branch_weights", i32 50, i32 0}
"""
MAKEFILE = """app: work.o main.o idle.o
\t$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@
%.o: %.c
\t$(CC) $(CFLAGS) -Werror -MD -c "$(CURDIR)/$<" -o $@
CFLAGS = -O2
"""
LIKES_PROFILE = "./app && { grep -q seldom app || sleep 0.05; }"
LIKES_ALIGNMENT = "! nm app | grep -E ' (often|work|seldom)$' | grep -qv '[048c]0 ' || sleep 0.05"
SPEED = ("--objective", "runtime", "--coreset", "c.json", "--refine", "none")


@pytest.fixture(autouse=True)
def program():
    sources = {"work.c": WORK, "main.c": MAIN, "idle.c": "int idle(int x) { return x / 3; }"}
    for name, text in {**sources, "Makefile": MAKEFILE}.items():
        Path(name).write_text(text)
    write_coreset(Path("c.json"), ["default<O3>"])


@pytest.fixture
def tune(monkeypatch):
    """In one layout and with few runs, which is enough for so large a difference."""
    monkeypatch.setattr("grace.evaluators.clock._PRECISE", 10)
    monkeypatch.setattr("grace.project.layouts._PADS", ())
    return functools.partial(tune_project, objective="runtime", coreset="c.json", refine="none")


def locked():
    return {unit["source"]: unit for unit in json.loads(Path("grace.lock").read_text())["units"]}


def remake(clang, *words):
    command = ["make", "-sB", f"CC=grace-cc {clang}", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr


def verdict_on(grace, name):
    return next(r for r in grace("stats", "--units", "--json").records if r["input"] == name)


def test_a_profile_is_taken_locked_and_replayed(clang, grace, monkeypatch, tmp_path):
    done = grace("project", "--build", 'make CC="$CC"', *SPEED, "--run", LIKES_PROFILE)
    [profile] = Path().glob("grace-*.profdata")
    assert locked()["work.c"]["profile"] in profile.name and "profile" not in locked()["idle.c"]
    assert done.stdout.split("hot function")[1].split()[4] in ("work", "often")
    assert "4 layouts" in done.stdout and "Code and data" in done.stdout
    tuned = Path("app").read_bytes()
    assert b"seldom" in tuned and b"__llvm_profile" not in tuned
    assert not list(Path().glob("*.profraw"))

    monkeypatch.chdir(shutil.copytree(".", tmp_path / "another checkout"))
    assert remake(clang) == "" and Path("app").read_bytes() == tuned
    assert verdict_on(grace, "work.c")["verdict"] == "replayed-for-speed"

    Path("work.c").write_text(WORK.replace("x ? rand() : 1", "x > 5 && rand() ? rand() : 1"))
    assert remake(clang, "work.o") == "" and b"seldom" in Path("work.o").read_bytes()
    assert verdict_on(grace, "work.c")["reason"] == "the profile is stale for 1 of 4 functions"

    Path("work.c").write_text(WORK + '__attribute__((section("ram"))) void fast(void) {}')
    assert "named section" in remake(clang, "work.o")
    Path("work.c").write_text(WORK + "error")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        remake(clang, "work.o")
    assert failure.value.stderr.count("unknown type name") == 1

    Path("work.c").write_text(WORK)
    run(clang, "-O2", "-c", Path("work.c").absolute(), "-o", "plain.o")
    for spoil, cause in ((lambda: profile.write_text("?"), "damaged"), (profile.unlink, "missing")):
        spoil()
        assert f"the profile {profile.name} is {cause}" in remake(clang, "work.o")
        assert Path("work.o").read_bytes() == Path("plain.o").read_bytes()


@pytest.mark.parametrize("are_faster", [True, thorough(False)])
def test_a_profile_comes_with_options_unless_they_are_slower(clang, tune, are_faster):
    """With the profile alone `wipe` is built for size, and calls memset."""
    Path("work.c").write_text(WORK + "void wipe(char *p) { __builtin_memset(p, 0, 200); }")
    likes = f"{'!' if are_faster else ''} grep -q memset app || sleep 0.02"
    speed = tune('make CC="$CC"', run=f"{LIKES_PROFILE}; {likes}").speed
    options = ["-pgso=false", "-disable-select-optimize=false"]
    assert locked()["work.c"].get("profile_options", []) == options * are_faster
    assert speed.over_profile.is_significant if are_faster else not speed.over_profile
    assert remake(clang) == "" and (b"memset" in Path("work.o").read_bytes()) != are_faster
    if are_faster:
        lock = Path("grace.lock")
        lock.write_text(lock.read_text().replace("-pgso=false", "-load=plugin.so"))
        assert "'-load=plugin.so' is not an allowed option" in remake(clang, "work.o")
        assert b"seldom" not in Path("work.o").read_bytes()


def test_the_users_own_option_is_not_overruled(llvm):
    route = routes.of_file(Compilation("work.c", ("-O2", "-mllvm", "-pgso=true")), llvm)
    assert options_for(route) == ("-disable-select-optimize=false",)


@pytest.mark.thorough
def test_a_large_unit_is_searched_in_drafts(clang, tune, caplog):
    """Its interpreter has a table of labels, and a static name that is global in another unit."""
    cold = (f"int cold{n}(void) {{ return {' * '.join(['rand()'] * 200)}; }}" for n in range(30))
    Path("work.c").write_text("\n".join([INTERPRETER, *cold]))
    Path("main.c").write_text("int work(int); int main(void) { return work(9999) != 4; }")
    likes_alignment = LIKES_ALIGNMENT.replace("often|work|seldom", "t idle|T work")
    workload = f"{LIKES_PROFILE} && {{ {likes_alignment}; }}"
    with caplog.at_level("DEBUG", "grace"):
        project = tune('make CC="$CC"', run=workload, refine="options")
    [unit] = (unit for unit in project.units if unit.input == "work.c")
    generated = [line for line in caplog.messages if "-x ir" in line and "/hot/" not in line]
    assert unit.evaluations > 15 and not unit.failures and len(generated) < 10
    assert "-align-all-functions=6" in locked()["work.c"]["recipe"]["genes"]
    tuned = Path("app").read_bytes()
    assert remake(clang) == "" and Path("app").read_bytes() == tuned


@pytest.mark.thorough
@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_a_link_is_searched_on_top_of_the_profile(clang, tune, lto):
    write_coreset(Path("c.json"), ["default<O3>", "-align-all-functions=6"])
    flags = (f"CFLAGS=-O2 {lto}", "LDFLAGS=-fuse-ld=lld")
    workload = f"{LIKES_PROFILE}; {LIKES_ALIGNMENT}"
    build = f"make CC=\"$CC\" '{flags[0]}' {flags[1]}"
    assert tune(build, run=workload).speed.over_profile.is_significant
    assert locked()["app"]["recipe"] and locked()["work.c"]["profile"]
    tuned = Path("app").read_bytes()
    assert remake(clang, *flags) == "" and Path("app").read_bytes() == tuned


@pytest.mark.parametrize("kind", ["-fprofile", thorough("-fprofile-instr")])
def test_a_builds_own_profile_is_tuned_on(llvm, clang, tune, kind):
    Path("main.c").write_text("int work(int); int main(void) { work(9999); }")
    run(clang, "-O2", f"{kind}-generate", *(Path(n).absolute() for n in ("work.c", "main.c")))
    run("./a.out", env={**os.environ, "LLVM_PROFILE_FILE": "own.raw"})
    run(llvm.tool("llvm-profdata"), "merge", "own.raw", "-o", "own.profdata")
    # LLVM refuses to run two pipelines on a profile.
    write_coreset(Path("c.json"), ["default<O2>", "default<O3>", "-align-all-functions=6"])
    flags = f"CFLAGS=-O2 {kind}-use=own.profdata -w"
    workload = f"./app; {LIKES_ALIGNMENT}"
    project = tune(f"make CC=\"$CC\" '{flags}'", run=workload)
    assert project.speed.hot_functions and not list(Path().glob("grace-*.profdata"))
    assert locked()["work.c"]["recipe"] and b".text.unlikely" in Path("work.o").read_bytes()
    tuned = Path("app").read_bytes()
    assert remake(clang, flags) == "" and Path("app").read_bytes() == tuned


def test_a_profile_that_fails_the_tests_is_left_out(tune, caplog):
    tune('make CC="$CC"', run=LIKES_PROFILE, check="! grep -q seldom app")
    assert "without the profile: with it, the build fails --check" in caplog.text
    assert b"seldom" not in Path("app").read_bytes() and not list(Path().glob("*.profdata"))


@pytest.mark.parametrize("release", ["14", "18", "22"])
def test_opt_reads_a_profile_as_clang_does(release):
    toolchain = discovery.select(release)
    clang = toolchain.tool("clang")
    Path("main.c").write_text("int work(int); int main(void) { work(1000); }")
    run(clang, "-O3", *writing_flags("raw")[0], "work.c", "main.c")
    run("./a.out")
    run(toolchain.tool("llvm-profdata"), "merge", "raw", "-o", "p.profdata")
    step = Step("compile", "work.c", ("-O3", *reading_flags("p.profdata")))
    coverage = coverage_of(routes.of_step(step, toolchain))
    assert (coverage.functions, coverage.unknown) == (4, 0)
    assert coverage.calls == {"work": 1, "often": 1000, "seldom": 0, "other": 0}
    assert coverage.work["often"] > 3000


def test_a_loop_that_exit_ends_does_not_seem_endless(llvm):
    Path("loop.ll").write_text(MAIN_LOOP)
    coverage = coverage_in("loop.ll", llvm)
    assert (coverage.calls, coverage.work) == ({"parse": 1}, {"parse": 1 + 2 * 50})


@pytest.mark.thorough
def test_a_hot_callee_is_inlined_where_that_is_faster(tune):
    calls = " + ".join(f"rand() % {n}" for n in range(3, 60))
    callee = f"int rand(void); static int callee(void) {{ return {calls}; }}"
    main = "int main(int n) { int i = 99; while (i--) n += callee() * callee(); return !n; }"
    Path("hot.c").write_text(callee + main.replace("int n", "int n, char **v"))
    workload = "./app; ! nm app | grep -q callee || sleep 0.05"
    tune("$CC -O2 -c hot.c && $CC hot.o -o app", run=workload, refine="inlining")
    assert locked()["hot.c"]["recipe"]["inlining"] == {"callee": True}


def test_a_gain_on_one_workload_may_not_slow_another():
    def workloads(*seconds):
        return lambda limit: run_in_turn("ab", lambda name: Finished(0, seconds[name == "b"], ""))

    clock = Clock(workloads(4, 1), output_varies=False)
    speedup, objection = significance.judge_workload(clock, workloads(2, 1), NEVER)
    assert not objection and [one.ratio for one in speedup.workloads] == [2, 1]
    speedup, objection = significance.judge_workload(clock, workloads(2, 1.1), NEVER)
    assert speedup.is_significant and objection == reasons.SLOWS_A_WORKLOAD
