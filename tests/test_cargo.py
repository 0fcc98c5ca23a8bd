"""Rust programs, built by Cargo. They have no standard library, which keeps them quick."""

import ctypes
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, recognised, run, size_of, verdicts, write_coreset

from grace.cli.report import short_names
from grace.core.rustc_arguments import RustcArguments
from grace.worker.rust_build import printed_command

needs_cargo = pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
BUILD = "cargo build --release --offline"
PROGRAM = "target/release/sums"
WASM = "wasm32-unknown-unknown"


@pytest.fixture
def crate(tmp_path, monkeypatch):
    shutil.copytree(CASES / "sums", "my crate")
    monkeypatch.chdir("my crate")
    sequence = ["lto<Oz>", "-disable-block-placement=true", "-disable-lsr=true"]
    monkeypatch.setenv("GRACE_CORESET", str(write_coreset(tmp_path / "one.json", sequence)))
    monkeypatch.setenv("GRACE_REFINE", "none")
    monkeypatch.setenv("GRACE_LLVM", "/no/clang/here")
    monkeypatch.delenv("CARGO_TARGET_DIR", raising=False)


def cargo(*words, wrapper="grace-cc", status=0, **variables):
    environment = {**os.environ, "RUSTC_WRAPPER": wrapper, **variables}
    done = subprocess.run([*BUILD.split(), *words], capture_output=True, text=True, env=environment)
    assert done.returncode == status, done.stderr
    return done.stderr


def messages(stderr):
    return [
        line
        for line in stderr.splitlines()
        if line.split()[:1] not in (["Compiling"], ["Finished"], ["Locking"])
    ]


@needs_cargo
def test_a_program_is_tuned_locked_and_replayed_elsewhere(crate, grace, llvm, monkeypatch):
    warnings = messages(cargo(wrapper=""))  # so the build is up to date when `project` starts
    expected, before = run(PROGRAM), size_of(llvm, PROGRAM)
    assert any("never_used" in line for line in warnings)

    [record, *_] = grace("project", "--build", BUILD, "--artifact", PROGRAM, "--json").records
    assert record["input"] == "src/main.rs" and run(PROGRAM) == expected
    assert record["baseline"] == before > record["tuned"] == size_of(llvm, PROGRAM)
    tuned = Path(PROGRAM).read_bytes()
    for command in record["replay"]:
        run(*command)
    assert Path(record["output"]).read_bytes() == tuned

    shutil.copytree(".", "../other", ignore=shutil.ignore_patterns("target"))
    monkeypatch.chdir("../other")
    assert messages(cargo(GRACE_STRICT="1")) == warnings
    assert Path(PROGRAM).read_bytes() == tuned
    assert "Compiling" not in cargo()
    assert verdicts(grace).keys() >= {"replayed", "rust-part"}

    source = Path("src/main.rs").read_text()
    Path("src/main.rs").write_text(source.replace('b"total', 'b"grand total'))
    assert "grace project" in cargo(GRACE_STRICT="1", status=101)
    cargo()
    assert run(PROGRAM) == expected.replace("total", "grand total")
    assert "edited-source" in verdicts(grace)
    Path("src/main.rs").write_text(source + "fn broken(")
    assert "grace" not in cargo(status=101).replace(str(Path.cwd()), "").partition("Caused by")[0]

    Path("src/main.rs").write_text(source)
    cargo()
    entries = json.loads(Path("grace.lock").read_text())
    del entries["units"][0]["recipe"]
    Path("grace.lock").write_text(json.dumps(entries))
    assert cargo().count("Compiling") == 1 and size_of(llvm, PROGRAM) == before


@needs_cargo
@pytest.mark.thorough
def test_a_c_library_keeps_its_exports(crate, grace, llvm):
    build, library = f"{BUILD} --example plugin", "target/release/examples/libplugin.so"
    [record, *_] = grace("project", "--build", build, "--artifact", library, "--json").records
    assert record["baseline"] > record["tuned"] == size_of(llvm, library)
    assert ctypes.CDLL(Path(library).absolute()).primes_below(100) == 25


@needs_cargo
def test_webassembly(crate, grace, llvm):
    if not Path(run("rustc", "--print", "target-libdir", "--target", WASM).strip()).is_dir():
        pytest.skip(f"needs Rust's library for {WASM}")
    build = f"{BUILD} --example plugin --target {WASM}"
    module = f"target/{WASM}/release/examples/plugin.wasm"
    [record, *_] = grace("project", "--build", build, "--artifact", module, "--json").records
    assert record["baseline"] > record["tuned"] == size_of(llvm, module)
    code = f"fs.readFileSync('{module}')"
    instance = f"new WebAssembly.Instance(new WebAssembly.Module({code}))"
    assert (
        not shutil.which("node")
        or run("node", "-p", f"{instance}.exports.primes_below(100)") == "25\n"
    )


@needs_cargo
@pytest.mark.parametrize(
    ("variable", "value", "remedy"),
    [
        ("CARGO_PROFILE_RELEASE_LTO", "thin", "Set lto = true under [profile.release]"),
        ("GRACE_EXCLUDE", "numbers/src", "holds excluded code"),
    ],
)
def test_what_cannot_be_tuned_is_told_in_cargos_terms(
    crate, grace, monkeypatch, variable, value, remedy
):
    monkeypatch.setenv(variable, value)
    message = " ".join(grace("project", "--build", BUILD, status=1).stderr.split())
    assert remedy in message and "make" not in message and run(PROGRAM)


@needs_cargo
def test_a_corpus_takes_rust_libraries(grace):
    if int(re.search(r"LLVM version: (\d+)", run("rustc", "-vV"))[1]) > 22:
        pytest.skip("this rustc's bitcode is newer than the installed releases")
    shutil.copytree(CASES / "sums" / "numbers", "numbers")
    package = {"name": "numbers", "registry": "folder", "file": "numbers"}
    package |= {"globs": ["src/lib.rs"], "flags": ["--edition=2021"]}
    Path("crates.json").write_text(json.dumps([package]))
    grace("corpus", "build", "crates.json", "-o", "out", "--kinds", "Oz,Oz-optimised", "--llvm", 22)
    counts = grace("features", *Path("out").rglob("*.bc"), "--llvm", 22, "--json").records
    assert len({str(record["features"]) for record in counts}) == 2


@needs_cargo
def test_doctor_needs_no_clang_in_a_crate(crate, grace):
    assert "libLLVM" in grace("doctor").stdout
    Path("Cargo.toml").unlink()
    grace("doctor", status=2)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("-vV", "no-object-file"),
        ("- --crate-name ___ --print=file-names --crate-type bin", "no-object-file"),
        ("a.rs --emit=dep-info,metadata", "no-object-file"),
        ("a.rs --crate-type lib -Copt-level=z", "rust-part"),
        ("a.rs --crate-type proc-macro", "rust-part"),
        ("a.rs --crate-name build_script_build", "rust-part"),
        ("a.rs --test -Copt-level=z -Clto", "rust-part"),
        ("a.rs --crate-type staticlib -Copt-level=z -Clto", "rust-crate-type"),
        ("a.rs -C opt-level=z -C opt-level=3 -Clto", "rust-level"),
        ("a.rs -Copt-level=s", "rust-without-lto"),
        ("a.rs -Copt-level=s -Clto --target x86_64-pc-windows-gnu", "rust-target"),
        ("a.rs -Copt-level=s -Clto -Cinstrument_coverage", "rust-option"),
        ("a.rs -Copt-level=s -Clto -Z sanitizer=address", "rust-option"),
        ("a.rs -Copt-level=s -Clto --emit link,asm", "rust-option"),
        ("a.rs -Copt-level=s -Clto -g -Csplit-debuginfo=packed", "rust-option"),
        ("a.rs --codegen=opt-level=z --codegen lto=fat", "link-not-locked"),
        ("@missing", "unreadable-response-file"),
    ],
)
def test_what_passes_through(words, reason):
    assert recognised(["/bin/rustc", *words.split()]).id == reason


def test_a_long_name_loses_its_middle_in_a_table():
    names = short_names(["main", "first" + "_generic" * 40 + "_last"], None)
    short, long = names.values()
    assert short == "main" and len(long) == 67 and re.fullmatch(r"first.*\.\.\..*_last", long)


def test_a_file_of_arguments_has_one_on_each_line():
    Path("words").write_bytes(b'my file.rs\r\n--cfg\r\nfeature="a b"\r\n')
    arguments = RustcArguments(["@words"])
    assert (arguments.sources, arguments.value("--cfg")) == (["my file.rs"], 'feature="a b"')


def test_the_link_is_read_as_rust_prints_it():
    printed = r'cd "/a b" && env -u OLD LC_ALL="C" "cc" "q\"\\\u{e9}\n" "" "\xFF"' + "\n"
    words = ["-C", "/a b", "-u", "OLD", "LC_ALL=C", "cc", 'q"\\é\n', "", os.fsdecode(b"\xff")]
    assert printed_command(printed) == ["env", *words]
