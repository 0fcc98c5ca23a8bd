import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import BALLAST, CASES, EXAMPLE, output_of, recognised, run, size_of, write_coreset

from grace import lock
from grace.cc import wanted
from grace.cc.launcher import without_ourselves


def events(grace):
    return {record["event"]: record["calls"] for record in grace("stats", "--json").records}


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def both(clang, *words):
    """Run the command through the launcher and plainly, each in a copy of the working folder."""
    results = []
    for name, launcher in (("../tuned", ["grace-cc"]), ("../plain", [])):
        shutil.copytree(".", name)
        done = subprocess.run([*launcher, clang, *words], capture_output=True, text=True, cwd=name)
        results.append((done.returncode, done.stdout, done.stderr))
    return results


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("gcc -Os -c a.c", "not clang"),
        ("clang-tidy -Os -c a.c", "not clang"),
        ("clang -Oz a.o b.o -o app", "link"),
        ("clang -Oz a.c -o app", "link"),
        ("clang -Oz -E a.c", "no object file"),
        ("clang -Oz -c -S a.c", "no object file"),
        ("clang -Oz -c -MM a.c", "no object file"),
        ("clang -Oz -c a.c -o /dev/null", "no object file"),
        ("clang -c a.c", "-O0, not -Os or -Oz"),
        ("clang -Oz -O2 -c a.c", "-O2, not -Os or -Oz"),
        ("clang -Oz -c a.c b.c", "several sources"),
        ("clang -Oz -c a.S", "assembly"),
        ("clang -Oz -x assembler-with-cpp -c a.c", "assembly"),
        ("clang -Oz -x c-header -c a.h", "not C or C++"),
        ("clang -Oz -x c -c -", "standard input"),
        ("clang -Oz -flto=thin -c a.c", "link-time optimisation"),
        ("clang -Oz -fsanitize=address -c a.c", "sanitizer"),
        ("clang -Oz --coverage -c a.c", "coverage or profiling"),
        ("clang -Oz -fprofile-instr-generate -c a.c", "coverage or profiling"),
        ("clang -Oz -finstrument-functions -c a.c", "coverage or profiling"),
        ("clang -Oz -fveclib=SVML -c a.c", "vector library"),
        ("clang -Oz -c conftest.c", "configure probe"),
        ("clang -Oz -c /b/CMakeFiles/CMakeScratch/TryCompile-x/src.c", "configure probe"),
        ("clang -Oz -c /b/meson-private/tmp1/testfile.c", "configure probe"),
        ("clang -Oz -c @missing", "unreadable response file"),
    ],
)
def test_what_passes_through(command, reason):
    assert recognised(command.split()).label == reason


def test_what_is_understood():
    Path("args").write_text("-c -O2 -Os '-DX=a b'")
    words = (
        "grace-cc grace cc ccache clang++-19 @args -flto -fno-lto -I inc -MD -MF x.d -oout.lo a.CPP"
    )
    understood = recognised(without_ourselves(words.split()))
    assert (understood.compiler, understood.name, understood.output) == (
        "clang++-19",
        "a.CPP",
        "out.lo",
    )
    assert understood.flags == ("-O2", "-Os", "-DX=a b", "-flto", "-fno-lto", "-I", "inc")
    assert understood.side_outputs == ("-MD", "-MF", "x.d")


def test_passing_through_keeps_standard_input_and_is_counted(grace, clang):
    assert "42" in run("grace", "cc", clang, "-E", "-DX=42", "-", input="X")
    assert events(grace) == {"no object file": 1}
    grace("stats", "--zero")
    assert events(grace) == {}
    assert "cannot run no-such-cc" in grace("cc", "no-such-cc", status=127).stderr


@pytest.mark.parametrize("words", ["true", "./clang -O2 -c a.c", "./clang -flto a.o"])
def test_passing_through_imports_nothing_heavy(monkeypatch, tmp_path, words):
    Path("clang").symlink_to(shutil.which("true"))
    monkeypatch.delenv("GRACE_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = [sys.executable, "-X", "importtime", "-m", "grace", "cc", *words.split()]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = imported.partition("| site\n")[2]  # what site imports is up to the machine
    assert "grace.cc.launcher" in imported
    assert not any(
        name in imported
        for name in (
            "msgspec",
            "cyclopts",
            "rich",
            "platformdirs",
            "typing",
            "subprocess",
            "logging",
        )
    )


def test_a_compile_is_tuned_with_clangs_own_warnings_and_dependencies(
    each_llvm, grace, small_coreset
):
    Path("a b.c").write_text(f"{EXAMPLE.read_text()}\nstatic int unused;\n")
    tuned, plain = both(each_llvm.tool("clang"), "-Oz", "-Wall", "-MMD", "-MP", "-c", "a b.c")
    assert tuned == plain and "unused" in plain[2]
    assert Path("../tuned/a b.d").read_text() == Path("../plain/a b.d").read_text()
    assert names_in("../tuned") == names_in("../plain")
    assert size_of(each_llvm, "../tuned/a b.o") < size_of(each_llvm, "../plain/a b.o")
    assert events(grace) == {"tuned": 1}


@pytest.mark.parametrize("source", [CASES / "asm_bad.c", "missing.c"])
def test_an_error_is_clangs_own(clang, source):
    tuned, plain = both(clang, "-Oz", "-c", source)
    assert tuned == plain and plain[0] == 1


def test_side_files_describe_the_shipped_object(llvm, clang, monkeypatch):
    inlining = write_coreset(
        Path("c.json").absolute(), ["-inline-threshold=10", "default<Oz>", "default<Oz>"]
    )
    monkeypatch.setenv("GRACE_CORESET", str(inlining))
    shutil.copy(EXAMPLE, "a.c")
    Path("o").mkdir()
    both(clang, "-Oz", "-g", "-gsplit-dwarf", "-fstack-usage", "-c", "a.c", "-o", "o/x.o")
    assert size_of(llvm, "../tuned/o/x.o") < size_of(llvm, "../plain/o/x.o")
    assert names_in("../tuned/o") == ["x.dwo", "x.o", "x.su"]
    symbols = [line.split() for line in run(llvm.tool("llvm-nm"), "../tuned/o/x.o").splitlines()]
    usage = [
        line.split()[0].split(":") for line in Path("../tuned/o/x.su").read_text().splitlines()
    ]
    assert {row[-1] for row in usage} == {row[2] for row in symbols if row[1] in "tT"}
    skeleton, split = (run(llvm.tool("llvm-dwarfdump"), f"../tuned/o/x.{e}") for e in ("o", "dwo"))
    assert '"o/x.dwo"' in skeleton
    assert skeleton.split("DWO_id = ")[1][:18] == split.split("DWO_id = ")[1][:18]


def test_stack_usage_without_debug_information_names_the_source(clang, small_coreset, grace):
    shutil.copy(EXAMPLE, "a.c")
    run("grace-cc", clang, "-Oz", "-fstack-usage", "-c", "a.c")
    assert {line.partition(":")[0] for line in Path("a.su").read_text().splitlines()} == {"a.c"}
    assert events(grace) == {"tuned": 1}


def test_sections_relocation_and_hardening_hold(llvm, clang, grace, small_coreset):
    flags = (
        "-fPIC",
        "-ffunction-sections",
        "-fdata-sections",
        "-fstack-protector-all",
        "-fcf-protection",
    )
    run("grace-cc", clang, "-Oz", "-Werror", "-Iunused", *flags, "-c", EXAMPLE, "-o", "a.o")
    assert events(grace) == {"tuned": 1}
    text = run(llvm.tool("llvm-readelf"), "-Ssn", "a.o")
    assert all(mark in text for mark in (".text.crc16", ".settings", "__stack_chk_fail", "IBT"))
    run(clang, "-shared", "a.o", "-o", "a.so")


def test_the_cases_keep_their_behaviour(llvm, clang):
    def compiled(name, *flags):
        run("grace-cc", clang, "-Oz", *BALLAST, *flags, "-c", CASES / name, "-o", "a.o")
        run(clang, "-Oz", *BALLAST, *flags, "-c", CASES / name, "-o", "plain.o")
        assert size_of(llvm, "a.o") < size_of(llvm, "plain.o")
        return "a.o"

    assert output_of(llvm, compiled("ctor.c")) == "ready=1\n"
    assert output_of(llvm, compiled("invoke.cpp")) == "caught 5\n"
    assert output_of(llvm, compiled("must_inline.c")) == ""
    assert "lock" in run(llvm.tool("llvm-objdump"), "-d", compiled("atomics.c"))
    assert "__memcpy_chk" in run(llvm.tool("llvm-nm"), compiled("fortify.c", "-D_FORTIFY_SOURCE=2"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("grace.toml", 'exclude = ["vendor"]', ""),
        ("grace.toml", 'exclude = "a.*"', ""),
        ("grace.toml", "tpo = 1", "did you mean top"),
        ("grace.toml", 'passes = "unsound"', "refuse the unsound"),
        ("grace.toml", 'coreset = "absent.json"', "absent.json"),
        ("grace.lock", "{\n<<<<<<< ours\n", "merge-conflict"),
    ],
)
def test_whatever_goes_wrong_the_build_gets_clangs_object(clang, name, text, message):
    Path("vendor").mkdir()
    shutil.copy(EXAMPLE, "vendor/a.c")
    Path(name).write_text(text)
    tuned, _ = both(clang, "-Oz", "-c", "vendor/a.c")
    assert tuned[0] == 0 and message in tuned[2] and len(tuned[2].splitlines()) == bool(message)
    assert Path("../tuned/a.o").read_bytes() == Path("../plain/a.o").read_bytes()


def test_launchers_share_a_cache_and_agree(clang, grace, small_coreset):
    def compile_(number):
        run("grace-cc", clang, "-Oz", "-c", EXAMPLE, "-o", f"{number}.o")
        return Path(f"{number}.o").read_bytes()

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(compile_, range(6)))) == 1
    assert events(grace) == {"tuned": 6}


def test_the_launcher_reads_the_lock_file_that_a_replay_would(monkeypatch):
    Path("outer/inner/deep").mkdir(parents=True)
    Path("shortcut").symlink_to("outer/inner/deep")
    kinds = {"outer/grace.lock": "size", "outer/inner/grace.lock": "link", "named": "prelink"}
    for path, kind in kinds.items():
        Path(path).write_text(f'"{kind}"')
    for named, source in (("", "outer/a.c"), ("", "shortcut/a.c"), ("named", "outer/a.c")):
        monkeypatch.setenv("GRACE_LOCK", named)
        seen = [f'"{kind}"' for kind in kinds.values() if wanted.is_wanted(kind, source)]
        assert seen == [lock.locate(Path(source)).read_text()]
