"""`exclude` holds however a pattern is written, and however a source is reached."""

import json
from pathlib import Path

import pytest
from support import CASES, run, thorough, verdicts

from grace import config
from grace.core.errors import UsageError
from grace.exclusion import Exclusion

SOURCE = Path("src/crypto/aes.c")
SHRINKS = (CASES / "ballast.h").read_text().replace("\nvoid", "\n__attribute__((used)) void")


@pytest.fixture(autouse=True)
def tree(small_coreset, monkeypatch):
    monkeypatch.setenv("GRACE_REFINE", "none")
    SOURCE.parent.mkdir(parents=True)
    SOURCE.write_text(SHRINKS)
    Path("src/main.c").write_text("int main(void) { return 0; }")


def exclude(value, folder="."):
    Path(folder, "grace.toml").write_text(f"exclude = {json.dumps(value)}")


def covers(path, **options):
    return Exclusion(config.load(options)).covers(Path(path))


@pytest.mark.parametrize(
    "written",
    [
        "crypto",
        "crypto/",
        "src/crypto/**",
        "**/crypto/*.c",
        "src/**/crypto/**/aes.c",
        "/src/crypto",
        "./src/crypto/",
        "HERE/src/crypto",
        "../work/src/crypto",
        "vendor, crypto",
        "src\\crypto\\aes.c",
        " Src/Crypto ",
        "src/{crypto,vendor}/*.{c,h}",
        "aes.*",
        "vendor\ncrypto",
    ],
)
def test_the_ways_to_write_a_pattern(monkeypatch, written):
    written = written.replace("HERE", str(Path.cwd()))
    for value in (written, [written]):
        exclude(value)
        assert covers(SOURCE) and not covers("src/main.c")
    Path("grace.toml").unlink()
    assert covers(SOURCE, exclude=[written]) and not covers(SOURCE)
    monkeypatch.setenv("GRACE_EXCLUDE", written)
    assert covers(SOURCE) and not covers("src/main.c")


@pytest.mark.parametrize("written", ["!src/main.c", "src\tables"])
def test_a_pattern_that_cannot_hold_is_refused(written):
    exclude([written])
    with pytest.raises(UsageError, match=r"grace\.toml: exclude"):
        covers(SOURCE)


def test_no_setting_hides_another(monkeypatch):
    exclude(["crypto"])
    exclude(["other"], "src")
    monkeypatch.setenv("GRACE_EXCLUDE", "tests")
    monkeypatch.chdir("src/crypto")
    assert covers("aes.c", exclude=["more"]) and covers("../other/a.c") and covers("../tests/a.c")


def test_links_lead_nowhere_else(tmp_path):
    (outside := tmp_path / "vendor").mkdir()
    (outside / "rsa.c").touch()
    Path("linked").symlink_to(outside)
    Path("alias.c").symlink_to(SOURCE)
    exclude(["linked", "crypto"])
    assert covers("linked/rsa.c") and covers(outside / "rsa.c") and covers("alias.c")


def test_a_source_is_excluded_wherever_it_is_included(clang, grace):
    Path("src/crypto/aes.h").write_text(SHRINKS)
    for name, patterns in (
        ("aes.c", ["crypto"]),
        ("aes.h", ["crypto/*.h", "aes.h"]),
        ("aes.h", ["crypto"]),
    ):
        exclude(patterns)
        Path("all of it.c").write_text(f'#include "src/crypto/{name}"')
        grace("cc", clang, "-Oz", "-c", "all of it.c")
    assert verdicts(grace) == {"excluded": 2, "tuned": 1}


def test_tune_leaves_it_too(grace):
    exclude(["crypto"])
    done = grace("tune", SOURCE, "-o", "a.o", "--json")
    assert done.records[0]["reason"] == "excluded" and "`exclude`" in done.stderr


@pytest.mark.parametrize(
    "inputs", [thorough("src/crypto/aes.o"), "-Wl,-u,ballast_mix libaes.a", thorough(str(SOURCE))]
)
def test_a_locked_link_is_not_replayed_once_it_holds_excluded_code(llvm, clang, grace, inputs):
    run(clang, "-Oz", "-flto", "-c", "aes.c", cwd=SOURCE.parent)  # the launcher never sees it
    run(llvm.tool("llvm-ar"), "rc", "libaes.a", "src/crypto/aes.o")
    link = f"-Oz -flto -fuse-ld=lld src/main.c {inputs} -o app"
    run(clang, *link.split())
    plain = Path("app").read_bytes()
    grace("project", "--build", f"$CC {link}")
    assert Path("app").read_bytes() != plain
    exclude(["aes.c"], SOURCE.parent)
    grace("cc", clang, *link.split())
    assert Path("app").read_bytes() == plain and verdicts(grace)["excluded-link"] == 1
    assert "-fno-lto" in grace("project", "--build", f"$CC {link}", status=1).stderr


def test_project_warns_of_a_pattern_that_matches_nothing(grace):
    exclude(["crypto", "cypto"])
    exclude(["*.cpp"], "src")
    done = grace("project", "--build", f"$CC -Oz -c src/main.c && $CC -Oz -c {SOURCE}")
    warned = [line.split("'")[1] for line in done.stderr.splitlines() if "matches no file" in line]
    assert warned == ["cypto", "*.cpp"] and "aes.c" not in Path("grace.lock").read_text()
