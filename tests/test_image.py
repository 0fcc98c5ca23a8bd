"""The linked image, link-time optimisation, the stack and the price in speed."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, recognised, run, size_of, thorough

from grace.core import triples
from grace.project.project import tune_project
from grace.toolchain.image import Sections

THUMB = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")
SPLIT = ("-ffunction-sections", "-fdata-sections")


@pytest.fixture
def tools_on_path(llvm, monkeypatch):
    monkeypatch.setenv("PATH", f"{llvm.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}")


def locked():
    return json.loads(Path("grace.lock").read_text())["units"]


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs qemu-system-arm")
@pytest.mark.thorough  # the guide's commands build it too
@pytest.mark.parametrize("lto", ["", "-flto"])
def test_the_firmware_shrinks_and_passes_its_self_test(llvm, tools_on_path, grace, lto):
    shutil.copytree(ROOT / "examples" / "firmware", ".", dirs_exist_ok=True)
    make = f'make -j2 CC="$CC" LTO={lto}'
    words = ("--check", f"{make} check", "--artifact", "firmware.elf", "--top", "3")
    done = grace("project", "--build", make, *words, "--refine", "functions")
    [row] = [line.split() for line in done.stdout.splitlines() if "(flash)" in line]
    assert int(row[2]) > int(row[3]) == size_of(llvm, "firmware.elf")
    assert "RAM (data + bss)" in done.stdout and "function (bytes)" in done.stdout
    assert "-fomit-frame-pointer" in done.stderr and ("-flto" in done.stderr) != bool(lto)
    tuned, layout = Path("firmware.elf").read_bytes(), Path("firmware.map").read_text()
    run("make", "clean")
    run("make", "CC=grace cc clang", f"LTO={lto}", "check")
    assert Path("firmware.elf").read_bytes() == tuned
    assert len(Path("firmware.map").read_text().splitlines()) == len(layout.splitlines())


@pytest.mark.parametrize("target", [(), THUMB])
def test_surviving_bytes_are_what_the_linker_keeps(llvm, clang, target):
    Path("a.c").write_text(
        "int table[64] = {1}, dead_table[500] = {2};\n"
        "int dead(int x) { return dead_table[x] * x; }\n"
        "__attribute__((noinline)) int inner(int x) { return table[x]; }\n"
        "int root(int x) { return inner(x) + inner(x + 1); }\n"
    )
    run(clang, "-Oz", *target, *SPLIT, "-fno-pic", "-c", "a.c")
    run(llvm.tool("ld.lld"), "--gc-sections", "-e", "root", "a.o", "-o", "image")
    sections = Sections(Path("a.o").read_bytes())
    assert sections.used_within() == {"table", "dead_table", "inner"}
    # The rest is padding, and the unwind tables' own header or end mark.
    assert 0 <= size_of(llvm, "image") - sections.surviving_bytes(["root"]) <= 40
    assert size_of(llvm, "a.o") > size_of(llvm, "image") + 2000


def test_only_what_survives_the_link_counts(clang, small_coreset):
    Path("big.c").write_text(
        EXAMPLE.read_text().replace("int main(", "int unused(") + "int used(void) { return 3; }"
    )
    Path("main.c").write_text("int used(void); int main(void) { return used() - 3; }")
    shutil.copy(EXAMPLE, "other.c")
    build = (
        f"for f in big main other; do $CC -Oz {' '.join(SPLIT)} -c $f.c; done; "
        "rm -f other.a; ar rc other.a other.o; $CC big.o main.o other.a -Wl,--gc-sections -o app"
    ).replace("$CC -Oz", "$CC -Oz -fvisibility=hidden")
    result = tune_project(build, artifact="app", refine="none")
    big = next(record for record in result.units if record.input == "big.c")
    assert big.baseline < 64 and big.fell_back
    assert result.artifact.tuned == result.artifact.baseline


def test_a_replay_that_needs_clangs_own_run_keeps_the_locked_code(clang, small_coreset):
    shutil.copy(EXAMPLE, "console.c")
    flags = f"-Oz {' '.join(SPLIT)} -Wframe-larger-than=9999 -c console.c"
    tune_project(
        f"$CC {flags} && $CC console.o -Wl,--gc-sections -o app", artifact="app", refine="none"
    )
    tuned = Path("console.o").read_bytes()
    assert "recipe" in locked()[0] and run("sh", "-c", f"grace-cc {clang} {flags} 2>&1") == ""
    assert Path("console.o").read_bytes() == tuned


def test_a_choice_that_enlarges_the_image_is_not_locked(llvm, small_coreset):
    shutil.copy(EXAMPLE, "console.c")
    Path("pad.py").write_text(
        "import os, sys\n"
        "size = os.path.getsize('console.o')\n"
        "if not os.path.exists('first'): open('first', 'w').write(str(size))\n"
        "grown = size != int(open('first').read())\n"
        "print(f'const char pad[{9000 if grown else 1}] = {{1}};')\n"
    )
    build = "$CC -Oz -c console.c && python3 pad.py > pad.c && $CC pad.c console.o -o app"
    result = tune_project(build, artifact="app", refine="none")
    assert result.artifact.baseline == result.artifact.tuned == size_of(llvm, "app")
    assert not result.failed_check and "recipe" not in locked()[0]


def test_a_tuned_link_keeps_archives_weak_symbols_and_exports(each_llvm, grace, monkeypatch):
    monkeypatch.setenv("GRACE_LLVM", str(each_llvm.major))
    sources = {
        "console": EXAMPLE.read_text(),
        "hooks": "#include <stdio.h>\n"
        "int native(void); int dead(void) { return native(); }\n"
        '__attribute__((weak)) const char *who(void) { return "weak"; }\n'
        "int for_plugins(void) { return 5; }\n"
        "__attribute__((constructor)) static void hello(void) { puts(who()); }\n",
        # Only dead code refers to it, yet that pulls it in, and with it the strong `who`.
        "native": 'int native(void) { return 1; } const char *who(void) { return "strong"; }',
    }
    for name, text in sources.items():
        Path(f"{name}.c").write_text(text)
    archive = f"{each_llvm.tool('llvm-ar')} rcs"
    link = (
        "$CC -Oz -flto -fuse-ld=lld -Wl,--whole-archive hooks.a -Wl,--no-whole-archive "
        "'con sole.o' native.a -Wl,--gc-sections,--export-dynamic-symbol=for_plugins -o app"
    )
    build = (
        "$CC -Oz -flto -c console.c -o 'con sole.o' && $CC -Oz -flto -c hooks.c && "
        f"$CC -O1 -c native.c && {archive} hooks.a hooks.o && {archive} native.a native.o && {link}"
    )
    run("sh", "-c", build, env={**os.environ, "CC": each_llvm.tool("clang")})
    expected, before = run("./app"), size_of(each_llvm, "app")
    assert expected.startswith("strong\n")

    words = ("project", "--build", build, "--top", "6", "--refine", "none", "--json")
    [record] = grace(*words).records
    assert record["baseline"] == before > record["tuned"] == size_of(each_llvm, "app")
    assert run("./app") == expected
    # LLVM 22 starts this link 2% larger without the compiles' passes, so they keep them.
    deferred = ["prelink"] * (0 if each_llvm.major == 22 else 2)
    assert [unit["kind"] for unit in locked() if "recipe" in unit] == ["link", *deferred]
    assert "for_plugins" in run(each_llvm.tool("llvm-nm"), "-D", "app")
    Path("app").unlink()
    for command in record["replay"]:
        run(*command)
    assert size_of(each_llvm, "app") == record["tuned"]

    Path("hooks.c").write_text(sources["hooks"].replace("puts(who())", 'puts("edited")'))
    run("sh", "-c", build, env={**os.environ, "CC": f"grace-cc {each_llvm.tool('clang')}"})
    assert run("./app") == expected.replace("strong", "edited")
    assert "replayed on an edited source" in grace("stats").stdout


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("-flto=thin -fuse-ld=lld", "LTO link that is not in a lock file"),
        ("-flto -fuse-ld=lld -r", "LTO link with unusual flags"),
        ("-flto -fuse-ld=lld -fsanitize=cfi", "sanitizer"),
        ("-flto --target=riscv32-unknown-elf", "LTO link that is not in a lock file"),
    ],
)
def test_links_that_pass_through(flags, reason):
    assert recognised(["clang", *flags.split(), "a.o", "-o", "app"]).label == reason


def test_an_excluded_source_is_never_tuned_through_the_link(grace):
    Path("a.c").write_text("int main(void) { return 0; }")
    Path("grace.toml").write_text('exclude = ["a.c"]')
    build = "$CC -Oz -flto -c a.c && $CC -Oz -flto -fuse-ld=lld a.o"
    assert "-fno-lto" in grace("project", "--build", build, status=1).stderr


@pytest.mark.parametrize(
    ("triple", "expected"),
    [
        ("thumbv7em-unknown-none-eabi", True),
        ("thumbv7em-none-unknown-eabi", True),
        ("riscv32-unknown-unknown-elf", True),
        ("aarch64-none-linux-android21", False),
        ("x86_64-conda-linux-gnu", False),
        ("riscv32-elf", True),
        ("wasm32-unknown-unknown", False),
    ],
)
def test_bare_metal(triple, expected):
    assert triples.is_bare_metal(triple) == expected


@pytest.mark.parametrize("command", ["tune", thorough("project")])
def test_slowdown_is_reported_and_bounded(clang, grace, small_coreset, command):
    """The workload sleeps whenever it is given anything but the untuned program."""
    shutil.copy(EXAMPLE, "console.c")
    run(clang, "-Oz", "-c", "console.c", "-o", "plain.o")
    run(clang, "plain.o", "-o", "plain")
    workload = "cmp -s {exe} plain || sleep 0.04"
    words = {
        "tune": ("console.c", "--link", f"{clang} {{}} -o {{exe}}", "--run", workload),
        "project": (
            *("--build", "$CC -Oz -c console.c && $CC console.o -o app"),
            *("--run", workload.replace("{exe}", "app")),
        ),
    }[command]
    words = (command, *words, "--refine", "none", "--top", "2")
    assert "% slower" in grace(*words).stdout
    [record] = grace(*words, "--max-slowdown", "20%", "--json").records
    assert record["fell_back"]
    refused = subprocess.run(
        ["grace", "tune", "console.c", "--max-slowdown=1"], capture_output=True
    )
    assert refused.returncode == 2 and b"needs --run" in refused.stderr
