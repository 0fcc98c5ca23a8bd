"""The gates on the linked image."""

import json
from pathlib import Path

import pytest
from support import CASES, run, write_coreset

from grace import tune_project
from grace.building.builder import Builder
from grace.project.images import Images
from grace.toolchain.linkages import reported_linkage

KEPT = (CASES / "ballast.h").read_text().replace("\nvoid", "\n__attribute__((used)) void")
PUTS = "int puts(const char *);"
LINK = "$CC -Oz -flto -fuse-ld=lld"


@pytest.fixture(autouse=True)
def one_sequence(tmp_path, monkeypatch):
    path = write_coreset(tmp_path / "one.json", ["default<Oz>", "gvn-hoist"])
    monkeypatch.setenv("GRACE_CORESET", str(path))
    monkeypatch.setenv("GRACE_REFINE", "none")
    Path("kept.c").write_text(KEPT)


def library(llvm, name, source):
    Path(f"{name}.c").write_text(source)
    run(llvm.tool("clang"), "-Oz", "-c", f"{name}.c")
    run(llvm.tool("llvm-ar"), "rc", f"lib{name}.a", f"{name}.o")


def project(grace, link):
    build = f"$CC -Oz -flto -c main.c && $CC -Oz -flto -c kept.c && {LINK} {link} -o app"
    return build, grace("project", "--build", build, "--artifact", "app", "--json")


@pytest.mark.thorough
def test_a_compile_keeps_the_passes_that_leave_a_member_out(llvm, clang, grace, monkeypatch):
    library(llvm, "debug", "void trace(void) {} int mode(void) { return 1; }")
    Path("main.c").write_text(
        f'#include "debug.h"\n{PUTS} void trace(void); static int debug;'
        "__attribute__((weak)) int mode(void) { return 0; }"
        'int main(void) { if (debug) TRACE; puts(mode() ? "debug" : "release"); }'
    )
    Path("debug.h").write_text("#define TRACE")
    build, done = project(grace, "main.o kept.o libdebug.a")
    assert not done.records[0]["fell_back"]
    assert Path("grace.lock").read_text().count('"recipe"') == 3
    Path("debug.h").write_text("#define TRACE trace()")  # the lock file knows only main.c's digest
    run("sh", "-c", build.replace("$CC", f"grace-cc {clang}"))
    assert run("./app") == "release\n"
    assert not project(grace, "main.o kept.o libdebug.a")[1].records[0]["fell_back"]
    assert run("./app") == "release\n"


def test_a_link_that_would_take_another_member_is_left_alone(llvm, clang, grace):
    library(llvm, "generic", "__attribute__((weak)) int board = 1; char generic;")
    library(llvm, "mine", "int board;")
    Path("main.c").write_text("extern int board; int main(void) { return board; }")
    _, done = project(grace, "libgeneric.a mine.o main.o kept.o")
    assert done.records[0]["reason"] == "other-members" and "generic" not in run(
        llvm.tool("llvm-nm"), "app"
    )
    assert "move it after them" in done.stderr


def test_a_recipe_whose_code_varies_is_not_locked(monkeypatch, caplog):
    optimise = Builder._optimise

    def varying(builder, recipe, path, stop):
        optimise(builder, recipe, path, stop)
        path.write_bytes(path.read_bytes() + b"\0" * (".again" in path.suffixes))

    monkeypatch.setattr(Builder, "_optimise", varying)
    project = tune_project(f"$CC -Oz -flto -c kept.c && {LINK} -shared kept.o -o app")
    assert project.units[0].fell_back and "other code for it each time" in caplog.text


def test_a_member_that_only_dead_code_needs_is_no_obstacle(llvm, grace):
    library(llvm, "dead", "void dead(void) {}")
    Path("main.c").write_text("void dead(void); void unused(void) { dead(); } int main(void) {}")
    assert not project(grace, "main.o kept.o libdead.a")[1].records[0]["fell_back"]
    assert " T dead" in run(llvm.tool("llvm-nm"), "app")


def test_the_linkers_response_file_is_read(llvm, grace):
    library(llvm, "extra", "int extra = 5;")
    Path("main.c").write_text("int main(void) { return 0; }")
    Path("link.rsp").write_text("-Map=app.map '--why-extract=my why' -u extra")
    _, done = project(grace, "main.o kept.o libextra.a -Wl,@link.rsp")
    [size] = [
        row.split()[2]
        for row in Path("app.map").read_text().splitlines()
        if row.endswith("ballast_mix")
    ]
    shipped = run(llvm.tool("llvm-nm"), "-S", "app")
    assert not done.records[0]["fell_back"] and f"{size} t ballast_mix" in shipped.lower()
    assert "libextra.a" in Path("my why").read_text()
    Path("link.rsp").write_text("--lto-partitions=2")
    build = f"$CC -Oz -flto -c main.c && {LINK} main.o -Wl,@link.rsp"
    assert "unusual flags" in grace("project", "--build", build, status=1).stderr


def test_a_function_stays_in_its_section_through_a_link(llvm, grace, monkeypatch):
    path = write_coreset(Path("set.json"), ["-inline-threshold=120", "default<Oz>", "gvn-hoist"])
    monkeypatch.setenv("GRACE_CORESET", str(path.absolute()))
    Path("main.c").write_text(
        'volatile int p[9]; __attribute__((section(".ram"))) static void wait(int k) {'
        "p[1] = k; p[2] = 5; p[3] = k; while (*p & 1) {} } int main(void) { wait(1); wait(p[4]); }"
    )
    assert not project(grace, "main.o kept.o")[1].records[0]["fell_back"]
    assert ".ram" in run(llvm.tool("llvm-size"), "-A", "app")
    assert json.loads(Path("grace.lock").read_text())["units"][0]["pinned"] == ["wait"]


@pytest.mark.parametrize(
    ("inputs", "by_reports", "by_image"),
    [
        ("one.o two.o", None, None),
        ("two.o one.o", "other-constructors", "other-constructors"),
        ("one.o two.o strong.o", "other-definition", "other-definition"),
        ("one.o two.o -u more libstrong.a", "other-members", "other-definition"),
    ],
)
def test_each_rule(llvm, clang, inputs, by_reports, by_image):
    start = "volatile int n; __attribute__((constructor)) static void start(void) { n++; }"
    library(
        llvm, "one", f"{start} __attribute__((weak)) int hook; int main(void) {{ return hook; }}"
    )
    library(llvm, "two", f"extern {start}")
    library(llvm, "strong", "int hook = 1, more;")

    def link(words):
        run(clang, "-fuse-ld=lld", *words.split(), "-Wl,-Map=map,--cref,--why-extract=why")
        return reported_linkage(Path("map").read_text(), Path("why").read_text(), frozenset())

    plain, images = link("one.o two.o"), Images([Path("a.out")], ())
    assert next((b.reason.id for b in plain.breaches(link(inputs))), None) == by_reports
    assert next((b.reason.id for b in images.breaches()), None) == by_image


@pytest.mark.thorough
@pytest.mark.parametrize(("worst_start", "deferred"), [(2, 2), (0.5, 0)])
def test_the_compiles_keep_their_passes_where_the_link_would_start_worse(
    monkeypatch, worst_start, deferred
):
    monkeypatch.setattr("grace.project.size._WORST_START", worst_start)
    Path("main.c").write_text("int main(void) { return 0; }")
    build = f"$CC -Oz -flto -c main.c && $CC -Oz -flto -c kept.c && {LINK} main.o kept.o -o app"
    write_coreset(Path("twice.json"), ["default<Oz>", "gvn-hoist", "default<Oz>"])
    [link] = tune_project(build, artifact="app", coreset="twice.json").units
    assert not link.fell_back
    entries = json.loads(Path("grace.lock").read_text())["units"]
    assert sum(e["kind"] == "prelink" and "recipe" in e for e in entries) == deferred
