import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, EXAMPLE, run, size_of, write_coreset

from grace.routes.compile import CompileRoute
from grace.routes.step import Step
from grace.toolchain import discovery

MAKEFILE = """CC = gcc
CFLAGS = -O2
app: console.o lookup.o
\t$(CC) $^ -o $@
%.o: %.c
\t$(CC) $(CFLAGS) -MMD -c $< -o $@
clean:
\trm -f app *.o *.d
"""
CMAKE = """cmake_minimum_required(VERSION 3.17)
project(demo C)
add_library(once STATIC lookup.c)
add_library(twice SHARED lookup.c)
add_executable(app console.c)
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR})
target_compile_definitions(app PRIVATE WHERE="${CMAKE_BINARY_DIR}")
target_link_libraries(app once)
"""
MAKE = (
    "project",
    "--build",
    'make CC="$CC" CFLAGS=-Oz',
    "--clean",
    "make clean",
    "--refine",
    "functions",
)


@pytest.fixture(autouse=True)
def sources(isolated):
    shutil.copy(EXAMPLE, "console.c")
    lookup = (CASES / "newgvn_lookup.c").read_text()
    Path("lookup.c").write_text(
        lookup.replace("int main(", "__attribute__((constructor)) int first(")
    )
    Path("Makefile").write_text(MAKEFILE)
    Path("CMakeLists.txt").write_text(CMAKE)


def units():
    return {unit["source"]: unit for unit in json.loads(Path("grace.lock").read_text())["units"]}


def make(clang, *words):
    done = subprocess.run(
        ["make", "-s", "-j2", f"CC=grace cc {clang}", "CFLAGS=-Oz", *words],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_the_lock_file_gives_the_same_bytes_in_another_checkout(llvm, clang, grace, monkeypatch):
    table = grace(*MAKE, "--artifact", "app", "--top", "4").stdout
    locked = units()["console.c"]
    assert locked["tuned"] == size_of(llvm, "console.o") < locked["baseline"]
    assert locked["recipe"]["functions"]
    [linked] = [line.split() for line in table.splitlines() if line.startswith("app")]
    assert int(linked[2]) > int(linked[3]) == size_of(llvm, "app")
    assert "grace.lock" in Path("console.d").read_text()
    tuned = Path("console.o").read_bytes()

    shutil.copytree(".", "../else where")
    monkeypatch.chdir("../else where")
    monkeypatch.setenv("GRACE_CACHE_DIR", str(Path("../empty").absolute()))
    run("make", "clean")
    assert make(clang) == ""
    assert Path("console.o").read_bytes() == tuned
    assert Path("console.d").read_text() == "console.o: console.c \\\n  grace.lock\ngrace.lock:\n"
    assert not list(Path("../empty").glob("results*"))  # nothing was searched


def test_a_replay_gives_clangs_own_warnings(clang, grace, small_coreset, tmp_path):
    Path("console.c").write_text(f"{EXAMPLE.read_text()}\nstatic int unused;\n")
    grace(*MAKE[:5], "--refine", "none")
    grace("cache", "clear")
    command = [clang, "-Oz", "-Wall", "-c", "console.c"]
    plain, replayed = (
        subprocess.run(c, capture_output=True) for c in (command, ["grace-cc", *command])
    )
    assert b"unused" in plain.stderr and replayed.stderr == plain.stderr
    assert not list((tmp_path / "cache").glob("results*"))  # the engine never started


def test_what_changes_after_locking(llvm, clang, grace, small_coreset):
    grace(*MAKE)
    original = Path("console.c").read_text()

    Path("console.c").write_text(f"{original}\nint added(int x) {{ return x * 3; }}\n")
    assert make(clang) == ""
    run(clang, "-Oz", "-c", "console.c", "-o", "plain.o")
    assert size_of(llvm, "console.o") < size_of(llvm, "plain.o")

    Path("console.c").write_text(original)
    assert "locked with LLVM 18" in make(discovery.select("19").tool("clang"), "-B")

    lock = json.loads(Path("grace.lock").read_text())
    lock["units"][0].update(tuned=1, code="other")
    Path("grace.lock").write_text(json.dumps(lock))
    assert "where grace.lock records 1" in make(clang, "-B")

    lock["units"][0]["recipe"]["genes"] = ["-load=x.so"]
    Path("grace.lock").write_text(json.dumps(lock))
    assert "not an allowed gene" in make(clang, "-B")


def test_tests_catch_a_real_miscompile_and_the_lock_file_records_it(grace):
    good = ["default<Oz>", "gvn-hoist", "simplifycfg<hoist-common-insts;sink-common-insts>"]
    write_coreset(Path("c.json"), ["newgvn", "default<Oz>"], good, ["default<Oz>", "default<Oz>"])
    words = (*MAKE[:5], "--refine", "none", "--coreset", "c.json", "--passes", "experimental")
    grace(*words)
    assert not run("./app").startswith("1 -1\n")
    done = grace(*words, "--check", './app | head -1 | grep -x "1 -1"', "--json")
    assert run("./app").startswith("1 -1\n")
    assert "lookup.c: its best candidate" in done.stderr
    assert units()["lookup.c"]["failed_check"] == ["newgvn default<Oz>"]
    assert "failed_check" not in units()["console.c"]
    assert [record["input"] for record in done.records] == ["console.c", "lookup.c"]
    assert not done.records[0]["fell_back"]
    grace(*words)  # without the tests, the guilty unit stays untuned
    assert run("./app").startswith("1 -1\n")


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_in_another_build_folder(clang, grace, small_coreset):
    configure = "cmake -DCMAKE_BUILD_TYPE=MinSizeRel -B"
    records = grace(
        "project", "--build", f"{configure} one && cmake --build one", "--refine", "none", "--json"
    ).records
    assert [record["input"] for record in records] == ["console.c", "lookup.c", "lookup.c"]
    assert str(Path.cwd()) not in Path("grace.lock").read_text()
    grace("stats", "--zero")
    run(
        *configure.split(),
        "two",
        f"-DCMAKE_C_COMPILER={clang}",
        "-DCMAKE_C_COMPILER_LAUNCHER=grace-cc",
    )
    run("cmake", "--build", "two")
    name = "CMakeFiles/app.dir/console.c.o"
    assert Path("one", name).read_bytes() == Path("two", name).read_bytes()
    assert "replayed from the lock file" in grace("stats").stdout
    assert "not in the lock file" not in grace("stats").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--build", "make"], "never ran the launcher"),
        (["--build", 'make CC="$CC"'], "-O2, not -Os or -Oz (2)"),
        (["--build", "make nothing"], "the untuned build exited with 2"),
        ([*MAKE[1:], "--check", "false"], "on the untuned build, --check exited with 1"),
        ([*MAKE[1:], "--artifact", "absent"], "--artifact absent"),
        (
            ["--build", 'test -f app || make CC="$CC" CFLAGS=-Oz', "--refine", "none"],
            "did not compile console.c",
        ),
    ],
)
def test_a_build_that_cannot_be_tuned_says_why_and_locks_nothing(
    grace, small_coreset, words, cause
):
    assert cause in grace("project", *words, status=1).stderr
    assert not Path("grace.lock").exists()


def test_a_key_ignores_folders_and_warnings_but_not_code_flags():
    def key(*flags):
        return CompileRoute(Step("compile", "src/a.c", flags), None).identity(".")

    plain = key("-Oz", "-DX=1", '-DAT="/a/build"')
    assert plain == key("-Wall", "-I", "/b", "-Oz", "-D", "X=1", "-isystem/c", '-DAT="/d"', "-pipe")
    assert plain != key("-Oz", "-DX=1", '-DAT="/a/build"', "-fPIC")
