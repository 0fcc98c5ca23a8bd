"""The commands and code that the docs show, and the help."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, run, thorough

from grace import config
from grace.cli import app, overview
from grace.core import reasons

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language="sh"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_in_the_docs_parses_and_every_link_holds(page):
    for line in "".join(blocks(page)).replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] in (["grace"], ["scripts/grace"]):
            own = words[1 : words.index("--")] if "--" in words else words[1:]
            app._build().parse_args(own, exit_on_error=False)
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()


@pytest.mark.parametrize(
    ("page", "start", "result"),
    [
        ("README.md", "scripts/grace tune", "console.o"),
        ("docs/firmware.md", "cd examples/firmware", "examples/firmware/grace.lock"),
        thorough("docs/cargo.md", "cd examples/cargo", "examples/cargo/grace.lock"),
        thorough("docs/speed.md", "cd benchmarks/kernels", "benchmarks/kernels/bicg.o"),
    ],
)
def test_a_guides_commands_run(llvm, monkeypatch, page, start, result):
    if "firmware" in page and not shutil.which("qemu-system-arm"):
        pytest.skip("needs qemu-system-arm")
    if "cargo" in page and not shutil.which("cargo"):
        pytest.skip("needs cargo")
    for folder in ("examples", "benchmarks/kernels"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("target"))
    monkeypatch.setenv("PATH", f"{llvm.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GRACE_TOP", "1" if "cargo" in page else "2")
    monkeypatch.setenv("GRACE_REFINE", "none")
    [script] = [block for block in blocks(ROOT / page) if block.startswith(start)]
    run("bash", "-ec", script.replace("scripts/grace", "grace").replace("scripts/test", "true"))
    assert Path(result).exists()


def test_the_method_in_the_docs_runs(grace):
    [code] = blocks(ROOT / "docs" / "bench.md", "python")
    Path("mine.py").write_text(code)
    shutil.copytree(ROOT / "examples" / "firmware", "suites/one")
    words = ("--methods", "mine.py:Climber", "--evaluations", 5, "--per-suite", 1, "--json")
    assert grace("bench", "suites", *words).records[0]["evaluations"] == 5


def test_the_reference_lists_every_setting():
    text = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in config.Settings.__struct_fields__ if f"`{name}`" not in text] == []


def test_the_docs_list_every_reason_with_its_advice():
    text = (ROOT / "docs" / "reasons.md").read_text()
    rows = dict(re.findall(r"^\| `([\w-]+)` \|.*\| (.*) \|$", text, re.MULTILINE))
    assert rows == {reason.id: reason.advice for reason in reasons.TABLE.values()}


def test_the_overview_lists_every_command_and_loads_no_library():
    commands = {name for name in app._build() if not name.startswith("-")}
    assert set(re.findall(r"^  (\w+)  ", overview.TEXT, re.MULTILINE)) == commands
    command = [sys.executable, "-X", "importtime", "-m", "grace", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples" in done.stdout and not re.search("cyclopts|rich|msgspec", done.stderr)


def test_version_completion_and_no_color(grace, monkeypatch):
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", grace("--version").stdout)
    script = grace("completion", "bash").stdout
    assert "--max-slowdown" in script and run("bash", "-n", input=script) == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    coloured = r"\x1b\[(\d+;)*3\d"
    assert re.search(coloured, grace("tune", "--help").stdout)
    monkeypatch.setenv("NO_COLOR", "1")
    assert not re.search(coloured, grace("tune", "--help").stdout)
