"""Ordinary builds, by the tools and with the habits that real projects have."""

import os
import shutil
from pathlib import Path

import pytest
from firmware import locked
from support import EXAMPLE, run, size_of, thorough

from grace.toolchain import discovery

pytestmark = pytest.mark.usefixtures("small_coreset")
QUICK = ("--top", "2", "--refine", "none", "-j1")


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"needs {tool}")


@pytest.fixture
def strictly(clang):
    """Runs a later build, in which every unit must replay."""

    def build(command, compiler=clang):
        variables = {"CC": f"grace-cc {compiler}", "GRACE_STRICT": "1"}
        return run("sh", "-c", command, env={**os.environ, **variables})

    shutil.copy(EXAMPLE, "console.c")
    return build


def tuned(done):
    return [record["input"] for record in done.records if not record.get("fell_back", True)]


@needs("cmake")
def test_cmake_with_assembly_and_a_generated_source(clang, grace, strictly):
    Path("start.S").write_text('.data\nv: .long 1\n.section .note.GNU-stack,"",@progbits\n')
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(p C ASM)\n"
        "configure_file(console.c made.c COPYONLY)\nadd_executable(app made.c start.S)\n"
    )
    build = "cmake -DCMAKE_BUILD_TYPE=MinSizeRel -B {0} && cmake --build {0}"
    done = grace("project", "--build", build.format("one"), "--json", *QUICK)
    assert tuned(done) == ["<build>/made.c"]
    strictly(f"ASM={clang} {build.format('../outside')}")


@needs("meson")
def test_meson(grace, strictly):
    Path("meson.build").write_text("project('p', 'c')\nexecutable('app', 'console.c')\n")
    build = "meson setup --buildtype=minsize {0} && meson compile -C {0}"
    assert tuned(grace("project", "--build", build.format("one"), "--json", *QUICK)) == [
        "console.c"
    ]
    strictly(build.format("../outside"))
    assert run("../outside/app") == run("one/app")


@needs("autoconf")
def test_autoconf(llvm, grace, strictly):
    Path("configure.ac").write_text(
        "AC_INIT([p], [1])\nAC_PROG_CC\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    Path("Makefile.in").write_text("VPATH = @srcdir@\nCC = @CC@\nCFLAGS = @CFLAGS@ @DEFS@\n")
    run("autoconf")
    grace("project", "--build", "./configure CFLAGS=-Oz && make console.o", *QUICK)
    size = size_of(llvm, "console.o")
    run("rm", "config.status", "console.o")
    strictly("mkdir out && cd out && ../configure CFLAGS=-Oz && make console.o")
    assert size_of(llvm, "out/console.o") == size < locked()[0]["baseline"]


@needs("ccache")
def test_ccache_serves_the_front_end(llvm, clang, grace, strictly, monkeypatch, tmp_path):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CC", f"ccache {clang}")
    os.utime("console.c", (1, 1))
    build = "$CC -Oz -MMD -c console.c"
    assert "CC is" not in grace("project", "--build", build, *QUICK).stderr
    run("ccache", "--zero-stats")
    strictly(f"rm console.[od] && {build}", f"ccache {clang}")
    assert "cache_miss\t0" in (counts := run("ccache", "--print-stats")) and "_hit\t1" in counts
    assert size_of(llvm, "console.o") == locked()[0]["tuned"] < locked()[0]["baseline"]
    assert Path("console.d").read_text().startswith("console.o: console.c")


@pytest.mark.parametrize(
    ("line", "build"),
    [
        ("const char at[] = __TIME__;", "sleep 1; $CC -Oz -c console.c"),
        thorough("const char on[] = __DATE__;", "SOURCE_DATE_EPOCH=86400 $CC -Oz -c console.c"),
        ("long long stamp = NOW;", "$CC -Oz -DNOW=$(date +%s%N) -c console.c"),
        ("#include <found.h>", "CPATH=headers $CC -Oz -c console.c"),
    ],
)
def test_a_unit_that_follows_the_clock_or_the_environment_is_tuned(llvm, grace, line, build):
    Path("console.c").write_text(f"{line}\n{EXAMPLE.read_text()}")
    Path("headers").mkdir()
    Path("headers/found.h").touch()
    [record] = grace("project", "--build", build, "--json", *QUICK).records
    assert record["baseline"] > record["tuned"] == size_of(llvm, "console.o")
    for command in record["replay"]:
        run(*command)
    assert (b"Jan  2 1970" in Path("console.o").read_bytes()) == ("EPOCH" in build)


@pytest.mark.parametrize("lto", ["", thorough("-flto")])
def test_a_shared_library_keeps_its_versions(llvm, grace, strictly, lto):
    Path("versions.c").write_text(
        "int main(void); int old(void) { return 1; } int new(void) { return main(); }\n"
        '__asm__(".symver old, api@V1"); __asm__(".symver new, api@@V2");\n'
        "int plain(void) { return 2; } int hidden(void) { return 3; }"
    )
    Path("api.map").write_text("V1 { global: api; plain; local: *; }; V2 { global: api; } V1;")
    build = (
        f"$CC -Oz -fPIC {lto} -c console.c && $CC -Oz -fPIC {lto} -c versions.c && $CC -Oz {lto} "
        "-shared -fuse-ld=lld -Wl,--version-script=api.map,--build-id *.o -o lib.so"
    )
    run("sh", "-c", build, env={**os.environ, "CC": llvm.tool("clang")})
    exports = (llvm.tool("llvm-nm"), "-Dj", "--defined-only", "lib.so")
    before, size = run(*exports), size_of(llvm, "lib.so")
    words = ("--artifact", "lib.so", "--top", "4", "--refine", "none", "--json")
    records = grace("project", "--build", build, *words).records
    strictly(build)
    assert not lto or records[0]["tuned"] == size_of(llvm, "lib.so")
    assert run(*exports) == before and "api@V1" in before and size_of(llvm, "lib.so") < size


def test_a_script_named_cc_is_asked_what_it_is(clang, grace, strictly, monkeypatch):
    Path("cc").write_text(f'#!/bin/sh\nexec {clang} "$@"\n')
    Path("cc").chmod(0o755)
    monkeypatch.setenv("CC", "./cc")
    monkeypatch.delenv("GRACE_LLVM")
    done = grace("project", "--build", "cd .. && $CC -Oz -c work/console.c", "--json", *QUICK)
    assert tuned(done) == ["console.c"] and "CC is" not in done.stderr
    strictly("$CC -Oz -c console.c", "./cc")


def test_another_compiler_is_replaced_with_a_word_and_keeps_its_flags(grace, strictly, monkeypatch):
    monkeypatch.setenv("CC", "gcc -DKEPT")
    assert "CC is gcc" in grace("project", "--build", "$CC -Oz -c console.c", *QUICK).stderr
    assert locked()[0]["flags"] == "-DKEPT -Oz"


def test_a_unit_that_cannot_be_tuned_ends_nothing(grace, strictly):
    Path("b.c").write_text('#include "gone.h"\nint f(void) { return 1; }')
    build = "touch gone.h && $CC -Oz -c b.c && rm gone.h && $CC -Oz -c console.c"
    done = grace("project", "--build", build, "--json", *QUICK)
    assert "gone.h" in done.records[0]["error"] and tuned(done) == ["console.c"]
    strictly(build)


def test_every_managed_release_links_bare_metal_with_lld(each_llvm, grace):
    prefix = grace("toolchain", "install", each_llvm.major).stdout.strip()
    Path("a.c").write_text("void _start(void) {}")
    clang = discovery.select(prefix).tool("clang")
    run(clang, "--target=thumbv7em-none-eabi", "-nostdlib", "-Werror", "a.c", "-o", "app")
    assert b"Linker: LLD" in Path("app").read_bytes()
