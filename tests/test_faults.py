"""Kills, hangs, a full disk, damaged stores and limits: nothing is lost, and each says why."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
from pathlib import Path

import psutil
import pytest
from support import EXAMPLE, run, wait_for, workers_of, write_coreset

from grace.core import scratch
from grace.core.errors import ToolchainError
from grace.toolchain import managed

QUICK = ("tune", EXAMPLE, "--refine", "none")
BUILD = ("project", "--build", "$CC -Oz -c console.c && $CC console.o -o app", "--check", "./app")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


@pytest.mark.parametrize("words", [(*QUICK[:2], "-o", "kept"), BUILD])
def test_a_kill_loses_nothing_and_its_folder_is_swept_later(grace, small_coreset, temporary, words):
    shutil.copy(EXAMPLE, "console.c")
    Path("kept").mkdir()
    stored = {Path("kept/console.o"): "old", Path("grace.lock"): '{"format": 1, "units": []}'}
    for path, text in stored.items():
        path.write_text(text)
    process = psutil.Popen(["grace", *map(str, words), "--refine", "all", "--budget", "100"])
    workers = wait_for(lambda: workers_of(process))
    process.kill()
    process.wait()
    wait_for(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))
    assert {path: path.read_text() for path in stored} == stored
    left = list(temporary.glob(f"{scratch.PREFIX}*"))
    with scratch.scratch_folder(temporary) as in_use:
        for folder in (*left, in_use):
            os.utime(folder, (0, 0))
        grace(*QUICK)
        assert left and list(temporary.glob(f"{scratch.PREFIX}*")) == [in_use]


def test_a_full_disk_gets_one_message_and_keeps_the_old_file():
    Path("list.txt").write_text("--sroa --gvn\n" * 500)
    Path("c.json").write_text("old")
    done = subprocess.run(
        ["grace", "coreset", "import", "list.txt", "-o", "c.json"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.returncode == 1 and done.stderr.endswith("c.json: File too large\n")
    assert Path("c.json").read_text() == "old" and len(list(Path().iterdir())) == 2


def test_a_damaged_or_unusable_cache_changes_no_result(grace, small_coreset, tmp_path, monkeypatch):
    def tuned():
        done = grace(*QUICK, "--json")
        return done.records[0]["tuned"], done.stderr

    expected, _ = tuned()
    store = tmp_path / "cache" / "results-1.sqlite"
    with sqlite3.connect(store) as db:
        db.execute("UPDATE results SET value = x'c1'")
    db.close()
    assert tuned() == (expected, "")
    store.write_bytes(b"not a database" * 100)
    assert "going on without the cache" in tuned()[1]
    assert tuned() == (expected, "")  # it has started afresh
    monkeypatch.setenv("GRACE_CACHE_DIR", str(EXAMPLE / "cache"))  # not even root can write there
    assert tuned()[0] == expected


@pytest.mark.parametrize(
    "words",
    [(*QUICK, "--check", "sleep 99"), (*QUICK, "--run", "sleep 99 # {}"), (*BUILD[:4], "sleep 99")],
)
def test_a_command_that_hangs_untuned_is_ended(grace, small_coreset, monkeypatch, words):
    shutil.copy(EXAMPLE, "console.c")
    monkeypatch.setenv("GRACE_COMMAND_SECONDS", "0.2")
    assert "timed out" in grace(*words, status=1).stderr


def test_an_interrupted_install_is_never_used_and_is_started_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("GRACE_DATA_DIR", str(tmp_path / "data"))

    def cut_short(major, prefix):
        prefix.mkdir()
        (prefix / "half").touch()
        raise OSError("the connection broke")

    monkeypatch.setattr(managed, "_download_apart", cut_short)
    with pytest.raises(ToolchainError, match="connection broke"):
        managed.install(18)
    assert managed.installed_prefixes() == []
    monkeypatch.setattr(managed, "_download_apart", lambda major, prefix: prefix.mkdir())
    assert not (managed.install(18) / "half").exists() and managed.installed_prefixes()


def test_sixteen_launchers_share_one_cache(clang, grace, tmp_path, monkeypatch):
    monkeypatch.setenv("GRACE_CORESET", str(write_coreset(Path("c.json"), ["default<Oz>", "gvn"])))
    monkeypatch.setenv("GRACE_REFINE", "none")
    for n in range(16):
        Path(f"{n}.c").write_text(f"int f(int x) {{ return x * {n % 4}; }}")
    commands = (["grace-cc", clang, "-Oz", "-c", f"{n}.c"] for n in range(16))
    launchers = [subprocess.Popen(command, stderr=subprocess.PIPE) for command in commands]
    assert {(launcher.communicate()[1], launcher.returncode) for launcher in launchers} == {
        (b"", 0)
    }
    assert sum(record["calls"] for record in grace("stats", "--json").records) == 16
    with sqlite3.connect(tmp_path / "cache" / "results-1.sqlite") as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_limits_refuse_by_name_and_can_be_raised(grace, monkeypatch):
    write_coreset(Path("long.json"), ["dce"] * 1001)
    assert "max_sequence_length" in grace(*QUICK, "--coreset", "long.json", status=2).stderr
    monkeypatch.setenv("GRACE_MAX_SEQUENCE_LENGTH", "2000")
    assert grace(*QUICK, "--coreset", "long.json", "--json").records[0]["evaluations"] == 1
    with Path("huge.ll").open("wb") as file:
        file.truncate(300 << 20)
    assert "max_input_mb" in grace("tune", "huge.ll", status=1).stderr
    Path("deep.json").write_text('{"format": 1, "x": ' + "[" * 100_000)
    assert "not a valid coreset" in grace("coreset", "show", "deep.json", status=2).stderr
    Path("grace.toml").write_text("exclude = " + "[" * 100_000)
    assert "grace.toml" in grace("config", status=2).stderr


def test_odd_names_and_bytes(llvm, grace, small_coreset):
    folder = Path('it\'s "é" $(x) ; ü')
    folder.mkdir()
    source = (
        EXAMPLE.read_bytes() + b"/* caf\xe9 */\n" + "int größe(int x) { return x + 1; }\n".encode()
    )
    (folder / "Ma in.c").write_bytes(
        source + b'int odd(void) __asm__("a b\\"c"); int odd(void) { return 2; }'
    )
    entry = {"directory": str(folder), "file": "Ma in.c", "command": "cc -Oz @flags -c 'Ma in.c'"}
    (folder / "flags").write_bytes(b"\xef\xbb\xbf-g\r\n")
    Path("compile_commands.json").write_text(json.dumps([entry, entry]))
    words = ("tune", "compile_commands.json", "-o", folder / "out", "--check", "test -s {}")
    [record] = grace(*words, "--refine", "functions", "--json").records
    assert record["tuned"] < record["baseline"]
    assert "größe" in run(llvm.tool("llvm-nm"), record["output"])
