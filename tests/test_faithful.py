"""The launcher builds the compiler's own program, wherever a flag comes from."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BALLAST, CASES, ROOT, recognised, run, size_of, verdicts, write_coreset

from grace.core import arguments

HAZARDS = CASES / "hazards.c"
THUMB = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")
BUILD = "$CC -Oz -c a.c -o a.o"


@pytest.fixture(autouse=True)
def one_sequence(tmp_path, monkeypatch):
    path = write_coreset(tmp_path / "one.json", ["default<Oz>", "slp-vectorizer", "gvn-hoist"])
    monkeypatch.setenv("GRACE_CORESET", str(path))
    monkeypatch.setenv("GRACE_REFINE", "none")
    Path("a.c").write_text((CASES / "ballast.h").read_text())


def both(*command):
    """The compiler's object and the launcher's."""
    run(*command, "-o", "a.o")
    plain = Path("a.o").read_bytes()
    Path("a.o").rename("plain.o")
    run("grace-cc", *command, "-o", "a.o")
    return plain, Path("a.o").read_bytes()


def hiding(how, flag, clang, monkeypatch):
    if how == "environment":
        monkeypatch.setenv("CCC_OVERRIDE_OPTIONS", f"#+{flag}")
        return [clang]
    if how == "file":
        Path("own.cfg").write_text(flag)
        return [clang, "--config=./own.cfg"]
    Path("own-clang").write_text(f'#!/bin/sh\nexec {clang} "$@" {flag}\n')
    Path("own-clang").chmod(0o755)
    return ["./own-clang"]


@pytest.mark.parametrize(
    ("how", "flag", "verdict"),
    [
        ("file", "-fsanitize=address", "sanitizer"),
        ("file", "--coverage", "added-pass"),
        ("environment", "-fsanitize-coverage=trace-pc", "added-pass"),
        ("environment", "-finstrument-functions", "profiling"),
        ("wrapper", "-flto", "lto-compile"),
        ("wrapper", "-O1", "other-level"),
        ("wrapper", "-MD", "extra-output"),
    ],
)
def test_a_hidden_flag_gets_clangs_object(clang, grace, monkeypatch, how, flag, verdict):
    plain, launched = both(*hiding(how, flag, clang, monkeypatch), "-Oz", "-c", "a.c")
    assert plain == launched and verdicts(grace) == {verdict: 1}


@pytest.mark.parametrize("release", ["14", "19", "22"])
def test_every_release_tells_an_added_pass_from_its_own(grace, release):
    clang = f"{grace('toolchain', 'install', release).stdout.strip()}/bin/clang"
    for more in ((), ("-fsanitize-coverage=trace-pc",)):
        Path("own.cfg").write_text(" ".join(more))
        both(clang, "--config", "./own.cfg", "-Oz", "-g", "-c", "a.c")
    assert verdicts(grace) == {"tuned": 1, "added-pass": 1}


@pytest.mark.parametrize(
    "flags",
    [("-fsjlj-exceptions",), (*THUMB, "-fdwarf-exceptions"), (*THUMB, "-mthread-model", "single")],
)
def test_what_the_back_end_would_not_hear_of_gets_clangs_object(clang, grace, flags):
    plain, launched = both(clang, "-Oz", "-fexceptions", *flags, "-c", HAZARDS)
    assert plain == launched and verdicts(grace) == {"not-reproduced": 1}
    done = grace("tune", HAZARDS, "-o", "b.o", "--json", "--", "-fexceptions", *flags)
    assert done.records[0]["reason"] == "not-reproduced" and "left untuned" in done.stderr
    assert Path("b.o").read_bytes() == plain


@pytest.mark.parametrize("flag", ["--coverage", "-fsjlj-exceptions"])
def test_a_replay_notices_a_flag_that_was_hidden_since(clang, grace, monkeypatch, flag):
    Path("a.c").write_text(HAZARDS.read_text())
    command = (clang, "-Oz", "-fexceptions", f"-I{CASES}", "-c", "a.c")
    grace("project", "--build", " ".join(["$CC", *command[1:]]))
    assert len(set(both(*command))) == 2
    hiding("environment", flag, clang, monkeypatch)
    assert len(set(both(*command))) == 1


def test_a_replay_does_not_prove_its_route_again(clang, grace, monkeypatch):
    grace("project", "--build", BUILD)
    monkeypatch.setenv("GRACE_NO_CACHE", "1")
    log = grace("cc", "--verbose", clang, *BUILD.split()[1:]).stderr
    assert "[replayed]" in log and len(re.findall(r"run: ", log)) == 4


@pytest.mark.parametrize("model", ["-fropi", "-frwpi"])
def test_position_independent_firmware_is_tuned(llvm, clang, model):
    cases = "".join(f"case {n}: return &v{n};" for n in range(7))
    names = ", ".join(f"v{n} = {n}" for n in range(7))
    kind = "const int" if model == "-fropi" else "int"
    Path("a.c").write_text(
        f"{kind} {names}; {kind} *f(int k) {{ switch (k) {{{cases}}} return 0; }}"
    )
    both(clang, *THUMB, model, *BALLAST, "-Oz", "-c", "a.c")
    assert size_of(llvm, "a.o") < size_of(llvm, "plain.o")
    assert "ABS" not in run(llvm.tool("llvm-readelf"), "-r", "a.o")


@pytest.mark.parametrize("ban", [(), ("-fno-slp-vectorize",), ("-mllvm", "-vectorize-slp=false")])
def test_a_vectoriser_runs_only_where_clang_runs_it(llvm, clang, grace, ban):
    both(clang, "-Oz", *ban, "-c", HAZARDS)
    code = run(llvm.tool("llvm-objdump"), "--disassemble-symbols=witness_vector", "a.o")
    assert ("xmm" in code) == (not ban) and verdicts(grace) == {"tuned": 1}


@given(st.text("ab \t\r\n\\'\"#$", max_size=14))
def test_a_response_file_is_split_as_clang_splits_it(clang, tmp_path_factory, text):
    path = tmp_path_factory.mktemp("words") / "words.rsp"
    path.write_bytes(text.encode())
    said = subprocess.run([clang, f"@{path}", "-fsyntax-only"], capture_output=True).stderr.decode()
    missing = re.findall(r"no such file or directory: '(.*?)'\n(?=clang|$)", said, re.DOTALL)
    assert arguments.expand_response_files([f"@{path}"]) == missing


def test_a_pipe_reaches_the_compiler_unread(llvm, clang, grace):
    Path("a.c").write_text("int NAME;")
    for words in ("@<(echo -DNAME=piped)", "-include <(echo '#define NAME piped')"):
        run("bash", "-c", f"grace-cc {clang} -Oz {words} -c a.c")
        assert run(llvm.tool("llvm-nm"), "-j", "a.o") == "piped\n"
    assert verdicts(grace) == {"readable-once": 2}
    os.mkfifo("fifo")
    assert recognised(["clang", "-Oz", "-c", "a.c", "--config=./fifo"]).id == "readable-once"


def test_costs_follow_a_file_that_assembly_includes(llvm, grace):
    with Path("a.c").open("a") as source:
        source.write('__asm__(".section .rodata\\n.incbin \\"blob\\"\\n.text");')
    for length in (4, 400):
        Path("blob").write_bytes(b"x" * length)
        [record] = grace("tune", "a.c", "--json").records
        [written] = grace("tune", "a.c", "-o", "a.o", "--json").records
        assert record["baseline"] > record["tuned"] == written["tuned"] == size_of(llvm, "a.o")


def test_a_replay_treats_its_output_as_clang_does(clang, grace):
    grace("project", "--build", BUILD)
    Path("precious").write_text("kept")
    Path("link.o").symlink_to("precious")
    grace("cc", clang, "-Oz", "-c", "a.c", "-o", "link.o")
    assert Path("precious").read_text() == "kept"
    assert Path("link.o").read_bytes() == Path("a.o").read_bytes()
    done = grace("cc", clang, "-Oz", "-c", "a.c", "-o", "absent/a.o", status=1)
    assert "unable to open output file" in done.stderr and not Path("absent").exists()


@pytest.mark.thorough
def test_a_sample_of_the_flag_sweep():
    script = ROOT / "benchmarks" / "flag_sweep.py"
    run(sys.executable, script, "--sample", 24, "--seed", 1, "--jobs", 1, "--journal", "sweep")
    results = [json.loads(line)[1] for line in Path("sweep").read_text().splitlines()]
    assert sum(result["verdict"] == "tuned" for result in results) >= 2


@pytest.mark.parametrize("flags", [(), ("-fdata-sections", "-g")])
def test_the_numbers_in_local_names_do_not_fail_the_proof(clang, grace, flags):
    """The front end numbers the strings, and a pass then numbers the second table."""
    cases = " ".join(f"case {n}: r = {n * n * 7919 % 1009} + i; break;" for n in range(9))
    Path("b.c").write_text(
        f"#define PICK(i) switch (k[i]) {{ {cases} default: r = 0; }} use(r);\n"
        'void use(int); const char *names[] = {"a", "b", "c"};\n'
        "void f(int *k) { int r; PICK(0) PICK(1) }"
    )
    both(clang, "-Oz", *flags, *BALLAST, "-c", "b.c")
    assert verdicts(grace) == {"tuned": 1}
