"""Settings, toolchains, and installing the package."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, run

from grace import config
from grace.core.errors import UsageError
from grace.toolchain import discovery


def test_flags_beat_variables_which_beat_the_nearest_file(monkeypatch, grace):
    Path("grace.toml").write_bytes(
        b'\xef\xbb\xbftop = 3\r\nseed = 3\r\nJobs = 3\r\npasses = "Experimental"'
    )
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    monkeypatch.setenv("GRACE_SEED", "2")
    monkeypatch.setenv("GRACE_TOP", "2")
    settings = config.load({"top": 1})
    assert (settings.top, settings.seed, settings.jobs, settings.passes) == (
        1,
        2,
        3,
        "experimental",
    )
    assert ["seed", "2", "GRACE_SEED"] in [
        line.split() for line in grace("config").stdout.splitlines()
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('llvm = "/tmp/planted"', "only be a major version"),
        ('scheduler = "tcp://127.0.0.1:1"', "cannot set a scheduler"),
        ('check = "true"', "unknown setting check"),
        ("budgte = 3", "did you mean budget"),
        ("top = -1", "bad top"),
        ("top = ", "grace.toml"),
    ],
)
def test_what_a_settings_file_may_not_say(text, cause):
    Path("grace.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        config.load({})


def test_the_clang_on_path_is_the_default(each_llvm, monkeypatch):
    Path("bin").mkdir()
    Path("bin/clang").symlink_to(each_llvm.tool("clang"))
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    assert discovery.select(None).library == each_llvm.library


def test_doctor_says_what_it_found(grace, llvm):
    assert str(llvm.library) in grace("doctor").stdout
    assert llvm.version in [r["llvm"] for r in grace("toolchain", "list", "--json").records]


def test_doctor_says_how_to_mend_a_partial_install(grace, clang):
    Path("partial/bin").mkdir(parents=True)
    Path("partial/bin/clang").symlink_to(clang)
    text = grace("doctor", "--llvm", "partial", status=2).stdout
    assert "lacks opt" in text and "grace toolchain install 18" in text


def test_a_wheel_tunes_outside_the_checkout_without_the_extras(llvm):
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, name)
    shutil.copytree(ROOT / "src", "src")
    run(sys.executable, "-m", "build", "--wheel")
    shutil.rmtree("src")
    run(sys.executable, "-m", "venv", "fresh")
    run("fresh/bin/pip", "install", "-c", ROOT / "requirements.lock", *Path("dist").glob("*.whl"))
    assert "gain" in run("fresh/bin/grace", "tune", EXAMPLE, "--top", "2", "--refine", "none")
