"""`grace tune --profile`. A workload sleeps by what it finds in the image, so no test is timed."""

from pathlib import Path

import pytest
from profiled_program import MAIN, WORK
from support import run, thorough, write_coreset

from grace import tune

OUTPUT, PROFILE = Path("out put/work.o"), Path("out put/work.o.profdata")
LIKES_PROFILE = "{exe} && { grep -q seldom {exe} || sleep 0.04; }"


@pytest.fixture
def tuned(clang, monkeypatch):
    monkeypatch.setattr("grace.evaluators.clock._PRECISE", 10)
    Path("work.c").write_text(WORK)
    Path("main.c").write_text(MAIN)
    run(clang, "-c", "main.c")
    write_coreset(Path("c.json"), ["mem2reg"])

    def tuned(workload, source="work.c", **more):
        options = {"objective": "runtime", "coreset": "c.json", "refine": "none", **more}
        link = f"{clang} -Wl,--gc-sections {{}} main.o -o {{exe}}"
        [record] = tune(source, OUTPUT, link=link, run=workload, profile=True, **options)
        return record

    return tuned


def is_clangs_own(clang):
    run(clang, "-O3", "-c", "work.c", "-o", "own.o")
    return OUTPUT.read_bytes() == Path("own.o").read_bytes() and not PROFILE.exists()


@pytest.mark.parametrize("source", ["work.c", thorough("work.bc")])
def test_a_profile_that_wins_is_written_and_replays(clang, tuned, source):
    run(clang, "-O3", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "work.c")
    # With no inlining at all `seldom` stays too, but so does `twice`.
    record = tuned(f"{LIKES_PROFILE}; ! grep -q twice {{exe}} || sleep 0.04", source)
    assert record.profile == str(PROFILE) and record.speedup.is_significant
    shipped = OUTPUT.read_bytes()
    assert b"seldom" in shipped and b"twice" not in shipped and b"__llvm_prof" not in shipped
    OUTPUT.unlink()
    for command in record.replay:
        run(*command)
    assert OUTPUT.read_bytes() == shipped and not list(Path().rglob("*.profraw"))


@pytest.mark.thorough
def test_a_profile_that_is_slower_is_not_used(clang, tuned):
    record = tuned("{exe} && { ! grep -q seldom {exe} || sleep 0.04; }")
    assert record.fell_back and not record.profile and is_clangs_own(clang)


def test_a_profile_that_is_not_proven_is_not_shipped(clang, tuned, monkeypatch):
    monkeypatch.setattr("grace.core.speedup.Speedup.is_significant", False)
    write_coreset(Path("c.json"), ["default<O3>"])
    record = tuned(LIKES_PROFILE)
    assert record.fell_back and not record.profile and is_clangs_own(clang)
    assert "profile" not in " ".join(record.replay[0]).replace(str(Path.cwd()), "")


@pytest.mark.parametrize(
    ("more", "workload", "budget", "cause"),
    [
        ("", "test -f {exe}", None, "--run wrote no counts"),
        ("", "{exe}", 0.01, "--budget has no time for one"),
        thorough('__attribute__((section("ram"))) void f(void) {}', "{exe}", None, "named section"),
    ],
)
def test_where_there_can_be_no_profile_it_says_why(tuned, caplog, more, workload, budget, cause):
    Path("work.c").write_text(WORK + more)
    assert not tuned(workload, budget=budget).profile and OUTPUT.exists()
    assert cause in caplog.text and not PROFILE.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [(("-o", "work.o"), "--objective runtime"), (("--objective", "runtime", "--run", "{}"), "-o")],
)
def test_a_profile_needs_a_workload_and_an_output(grace, words, cause):
    Path("work.c").write_text(WORK)
    done = grace("tune", "work.c", "--profile", *words, status=2)
    assert "--profile" in done.stderr and cause in done.stderr
