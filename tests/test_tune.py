import json
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from support import (
    CASES,
    EXAMPLE,
    count_after,
    front_end,
    output_of,
    run,
    size_of,
    thorough,
    wait_for,
    write_coreset,
)

import grace as library
from grace.toolchain import discovery

KEYS = """input output objective llvm baseline tuned fell_back pipeline replay evaluations failures
    seconds"""
FREESTANDING = (CASES / "ballast.h").read_text()


def replayed(record):
    """Run the replay commands afresh, and return the bytes that they write."""
    target = Path(record["replay"][-1][-1])
    target.unlink(missing_ok=True)
    for command in record["replay"]:
        run(*command)
    return target.read_bytes()


def test_the_example_beats_clang_with_the_shipped_coreset(each_llvm, grace):
    words = ("--llvm", each_llvm.major, *("--refine", "none") * (each_llvm.major != 18))
    [record] = grace("tune", EXAMPLE, "-o", "a.o", *words, "--json").records
    run(each_llvm.tool("clang"), "-Oz", "-c", EXAMPLE, "-o", "plain.o")
    assert list(record) == KEYS.split()
    assert record["baseline"] == size_of(each_llvm, "plain.o")
    assert record["tuned"] == size_of(each_llvm, "a.o") < record["baseline"]
    assert output_of(each_llvm, "a.o") == output_of(each_llvm, "plain.o")
    assert Path("a.o").read_bytes() == replayed(record)


def test_people_get_a_table_and_on_request_the_replay(llvm, grace, small_coreset):
    done = grace("tune", EXAMPLE, "--refine", "none")
    header, row = done.stdout.splitlines()
    assert header.split()[-3:] == ["baseline", "tuned", "gain"] and done.stderr == ""
    assert list(Path().iterdir()) == []
    text = grace("tune", EXAMPLE, "--refine", "none", "--replay").stdout
    run("sh", "-ec", text.partition(f"To replay {EXAMPLE}:")[2])
    assert size_of(llvm, "console.tuned.o") == int(row.split()[-2])


@pytest.mark.parametrize("refine", ["none", "prefix", "join", "append", "ga"])
def test_stock_opt_gives_the_reported_count(llvm, grace, small_coreset, refine):
    source = front_end(llvm, EXAMPLE, Path("in.ll"), "-O2", "-g")
    options = ("--objective", "instcount", "--refine", refine, "--json")
    [record] = grace("tune", source, *options).records
    assert record["baseline"] == count_after(llvm, source, "default<Oz>")
    assert record["tuned"] == count_after(llvm, source, record["pipeline"]) < record["baseline"]
    assert (record["evaluations"] == 4) == (refine == "none")


@pytest.mark.parametrize("objective", [thorough("size"), "instcount"])
def test_the_per_function_choice_gains_and_replays(each_llvm, grace, objective):
    options = ("--objective", objective, "--llvm", each_llvm.major, "--top", "2", "--json")
    [whole] = grace("tune", EXAMPLE, "--refine", "none", *options).records
    [record] = grace("tune", EXAMPLE, "--refine", "functions", "-o", "a.o", *options).records
    assert record["tuned"] < whole["tuned"]
    way = "grace.worker.apply" if objective == "size" else "forceattrs"
    assert any(way in word for command in record["replay"] for word in command)
    assert Path("a.o").read_bytes() == replayed(record)
    assert output_of(each_llvm, "a.o") == output_of(each_llvm, "-x", "c", EXAMPLE)
    restored = run(each_llvm.tool("opt"), "-S", "a.o.bc")
    assert "optnone" not in restored and "noinline" not in restored


@pytest.mark.thorough
@pytest.mark.parametrize("form", [".ll", ".bc"])
def test_ir_is_what_opt_would_write_and_seldom_needs_it(each_llvm, grace, small_coreset, form):
    Path("typed.cpp").write_text("struct S { int n; }; int f(S s) { return s.n + s.n; }")
    inputs = {"plain.bc": (EXAMPLE,), "debug.ll": (EXAMPLE, "-g"), "typed.ll": ("typed.cpp", "-g")}
    for name, (source, *flags) in inputs.items():
        front_end(each_llvm, source, Path(name), *flags)
    Path("bare.ll").write_text('target triple = "i686-linux"\n@n = global i64 0\n')
    for name in (*inputs, "bare.ll"):
        words = ("--objective", "instcount", "--refine", "none", "--llvm", each_llvm.major)
        done = grace("tune", name, "-o", f"out{form}", *words, "--json", "--verbose")
        written, [command] = Path(f"out{form}").read_bytes(), done.records[0]["replay"]
        assert done.stderr.count("-passes=") == (name in ("typed.ll", "bare.ll"))
        run(*command)
        assert Path(f"out{form}").read_bytes() == written


def test_jobs_and_the_cache_do_not_change_a_result(small_coreset):
    def result(**options):
        [record] = library.tune(EXAMPLE, refine="all", objective="instcount", **options)
        return record.tuned, record.replay, record.evaluations

    assert result(jobs=1, no_cache=True) == result(jobs=2) == result(jobs=1)


def test_a_losing_coreset_falls_back_to_clangs_own_object(clang, grace):
    coreset = write_coreset(Path("poor.json"), ["reg2mem"])
    options = ("--coreset", coreset, "--refine", "none", "--json")
    [record] = grace("tune", EXAMPLE, "-o", "a.o", *options, "--", "-Os").records
    run(clang, "-Os", "-c", EXAMPLE, "-o", "plain.o")
    assert (record["fell_back"], record["pipeline"], record["tuned"]) == (
        True,
        None,
        record["baseline"],
    )
    assert Path("a.o").read_bytes() == Path("plain.o").read_bytes()
    [record] = grace("tune", EXAMPLE, "--objective", "instcount", *options).records
    assert (record["fell_back"], record["pipeline"]) == (True, "default<Oz>")


def test_passes_above_the_tier_are_dropped(grace):
    coreset = write_coreset(Path("mixed.json"), ["default<Oz>", "lowerinvoke", "simplifycfg"])
    words = ("tune", CASES / "invoke.cpp", "--coreset", coreset, "--refine", "none", "--json")
    assert "lowerinvoke" not in str(grace(*words).records)
    unsound = grace(*words, "--objective", "instcount", "--passes", "unsound")
    assert "lowerinvoke" in unsound.records[0]["pipeline"]
    assert "change what a program does" in unsound.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-mfloat-abi=hard"),
        ("--target=aarch64-linux-gnu", "-mbranch-protection=standard"),
        ("--target=riscv32-unknown-elf", "-march=rv32imac"),
        ("--target=wasm32",),
        ("--target=x86_64-pc-windows-msvc",),
        ("--target=x86_64-apple-macos11",),
    ],
)
def test_other_targets_keep_their_flags(llvm, clang, grace, small_coreset, flags):
    Path("x.c").write_text(FREESTANDING)
    flags = (*flags, "-ffunction-sections")
    [record] = grace(
        "tune", "x.c", "-o", "a.o", "--refine", "functions", "--json", "--", *flags
    ).records
    run(clang, "-Oz", *flags, "-c", "x.c")
    assert size_of(llvm, "x.o") == record["baseline"] > record["tuned"] == size_of(llvm, "a.o")
    assert record["failures"] == 0

    def description(file):
        # Arm's note on the goal of optimisation binds no one, and goes if functions differ in it.
        text = run(llvm.tool("llvm-readobj"), "--arch-specific", file).replace(file, "")
        return re.sub(r"\s*(Attribute \{\s*Tag: 30\n[^}]*\}|(SectionLength|Size): \d+)", "", text)

    assert description("a.o") == description("x.o")


def test_ir_keeps_its_own_triple(llvm, grace, small_coreset):
    Path("x.c").write_text(FREESTANDING)
    front_end(llvm, "x.c", Path("x.bc"), "--target=thumbv7m-none-eabi")
    [record] = grace("tune", "x.bc", "-o", "a.o", "--json").records
    assert not record["fell_back"]
    assert "elf32-littlearm" in run(llvm.tool("llvm-readobj"), "a.o")


@pytest.mark.parametrize("name", ["a.s", "a.ll", "a.bc"])
def test_every_output_form_gives_the_reported_size(llvm, clang, grace, small_coreset, name):
    [record] = grace("tune", EXAMPLE, "-o", name, "--refine", "none", "--json").records
    run(clang, "-Oz", "-Xclang", "-disable-llvm-passes", "-c", name, "-o", "a.o")
    assert size_of(llvm, "a.o") == pytest.approx(record["tuned"], abs=8)
    assert record["tuned"] < record["baseline"]


def test_a_folder_is_mirrored(llvm, grace, small_coreset):
    Path("my src/deep").mkdir(parents=True)
    Path("my src/ü x.c").write_text(FREESTANDING)
    text = front_end(llvm, "my src/ü x.c", Path("plain.ll")).read_bytes()
    Path("my src/deep/Y.LL").write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    Path("my src/notes.txt").write_text("not an input")
    saved, _, clean = grace("tune", "my src", "plain.ll", "-o", "out", "--json").records
    written = sorted(str(path) for path in Path("out").rglob("*") if path.is_file())
    assert written == ["out/deep/Y.LL", "out/plain.ll", "out/ü x.o"]
    assert (saved["input"], saved["tuned"]) == ("my src/deep/Y.LL", clean["tuned"])


def test_a_compilation_database(grace, small_coreset):
    Path("p/inc").mkdir(parents=True)
    Path("p/inc/k.h").write_text("#define K N\n")
    Path("p/a.c").write_text(
        f'#include "k.h"\nconst char *at = __FILE__;\nint k = K;\n{FREESTANDING}'
    )
    Path("p/flags.rsp").write_text("-Iinc '-DN=(1 + 2)'")
    entry = {"directory": str(Path("p").absolute()), "file": "a.c"}
    entries = [
        {**entry, "command": "ccache gcc @flags.rsp -Os -MD -MF a.d -c a.c -o a.o"},
        {**entry, "arguments": ["gcc", "-Iinc", "-DN=(1 + 2)", "-Os", "-c", "a.c"]},
    ]
    Path("compile_commands.json").write_text(json.dumps(entries))
    [record] = grace("tune", "compile_commands.json", "-o", "out", "--json").records
    assert Path("out/a.o").read_bytes() == replayed(record) and not record["fell_back"]
    assert not Path("p/a.d").exists()


def test_bad_inputs_get_one_message_each_and_the_rest_finish(grace, small_coreset):
    Path("empty.c").touch()
    Path("wrong.c").write_text("int f( {")
    Path("cut.bc").write_bytes(b"BC\xc0\xde" + bytes(40))
    Path("prose.ll").write_text("hello")
    Path("notes.txt").write_text("hello")
    Path("none").mkdir()
    front_end(discovery.select("22"), EXAMPLE, Path("newer.bc"))
    causes = {
        "gone.c": "no such file",
        "empty.c": "empty",
        "wrong.c": "expected",
        "cut.bc": "damaged",
        "prose.ll": "expected top-level entity",
        "notes.txt": "not a C",
        "none": "holds no",
        "newer.bc": "newer LLVM",
        str(CASES / "broken.ll"): "does not dominate",
        str(CASES / "asm_bad.c"): "invalid instruction",
    }
    Path("out").mkdir()
    Path("out/wrong.o").write_text("earlier")
    done = grace("tune", *causes, EXAMPLE, "-o", "out", "--refine", "none", "--json", status=1)
    for (name, cause), record in zip(causes.items(), done.records, strict=False):
        assert list(record) == ["input", "error"]
        assert name in record["error"] and cause in record["error"]
    assert len(done.stderr.splitlines()) == len(causes)
    assert sorted(path.name for path in Path("out").iterdir()) == ["console.o", "wrong.o"]
    assert Path("out/wrong.o").read_text() == "earlier"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a/x.c", "b/x.c", "-o", "out"], "would both be written"),
        (["a/x.c", "b/x.c", "-o", "x.o"], "2 inputs"),
        (["x.ll", "-o", "."], "would be overwritten"),
        (["a/x.c", "--coreset", "x.ll"], "x.ll: not a valid coreset"),
        (["a/x.c", "--coreset", "instcuont"], "did you mean instcount"),
        (["a/x.c", "--refine", "prefx"], "prefx"),
        (["a/x.c", "--top", "0"], "--top"),
        (["a/x.c", "--objective", "speed"], "size, instcount"),
        (["a/x.c", "--llvm", "7"], "14 or newer"),
        (["a/x.c", "--llvm", "/nowhere"], "/nowhere"),
        (["a/x.c", "--bogus"], "--bogus"),
        ([], "at least one input"),
    ],
)
def test_wrong_usage_exits_2(grace, words, cause):
    for name in ("a/x.c", "b/x.c", "x.ll"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("int x;")
    done = grace("tune", *words, status=2)
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1


def test_optnone_gets_a_warning_with_the_remedy(clang, grace, small_coreset):
    run(clang, "-O0", "-S", "-emit-llvm", EXAMPLE, "-o", "o0.ll")
    stderr = grace("tune", "o0.ll", "--objective", "instcount", "--refine", "none").stderr
    assert "optnone" in stderr and "-Xclang -disable-llvm-passes" in stderr


def test_a_sanitizer_is_refused_not_dropped(grace):
    assert "sanitizer" in grace("tune", EXAMPLE, "--", "-fsanitize=address", status=1).stderr


def test_a_module_with_no_functions(grace):
    Path("data.ll").write_text("@x = global i32 1\n")
    [record] = grace("tune", "data.ll", "--objective", "instcount", "--json").records
    assert (record["baseline"], record["tuned"], record["fell_back"]) == (0, 0, True)


@pytest.fixture
def endless(llvm):
    """The first sequence wins at once; the rest would take many minutes."""
    front_end(llvm, EXAMPLE, Path("in.ll"), "-O2")
    slow = [
        ["default<Oz>", "sroa"] + [gene] + ["default<O3>"] * 900 for gene in ("dce", "adce", "bdce")
    ]
    winner = ["sroa", "early-cse<memssa>", "simplifycfg", "instcombine", "gvn", "simplifycfg"]
    write_coreset(Path("endless.json"), winner, ["sroa"], *slow)
    return [
        "in.ll",
        "-o",
        "out.ll",
        "--objective",
        "instcount",
        "--coreset",
        "endless.json",
        "--json",
    ]


def test_a_budget_ships_the_best_so_far(llvm, grace, endless):
    [record] = grace("tune", *endless, "--budget", "6", "--refine", "none").records
    assert (record["evaluations"], record["failures"]) == (2, 0)
    assert record["tuned"] == count_after(llvm, "out.ll") < record["baseline"]


def test_ctrl_c_writes_the_best_so_far(llvm, endless):
    command = ["grace", "tune", *endless, "--jobs", "1"]

    def heed_ctrl_c():  # a background job starts with it ignored, and hands that down
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=heed_ctrl_c) as process:
        parent = psutil.Process(process.pid)
        wait_for(lambda: any(child.cpu_times().user > 2 for child in parent.children()))
        process.send_signal(signal.SIGINT)
        record = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130
    assert record["tuned"] == count_after(llvm, "out.ll") < record["baseline"]


def test_a_candidate_that_fails_the_check_never_wins(llvm, clang, grace):
    shutil.copy(CASES / "newgvn_lookup.c", "it's.c")
    coreset = write_coreset(Path("bad.json"), ["newgvn", "default<Oz>"], ["default<Oz>", "gvn"])
    words = (
        "tune",
        "it's.c",
        "-o",
        "a.o",
        "--coreset",
        coreset,
        "--passes",
        "experimental",
        "--json",
    )
    grace(*words)
    assert output_of(llvm, "a.o") != "1 -1\n"  # the miscompile is real, and smaller
    check = ("--link", f"{clang} {{}} -o {{exe}}", "--check", 'test "$({exe})" = "1 -1"')
    [record] = grace(*words, *check).records
    assert output_of(llvm, "a.o") == "1 -1\n"
    assert record["failures"] > 0
    assert "untuned object" in grace(*words, "--check", "false", status=1).stderr
