"""What GRACE tells the user: reasons, the log, progress and names."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import EXAMPLE, run, write_coreset

from grace.cli import terminal
from grace.core import reasons
from grace.toolchain.demangling import demangled


def test_every_reason_has_an_id_a_label_of_its_own_and_a_sentence():
    table = reasons.TABLE.values()
    assert len({reason.label for reason in table}) == len(table) > 40
    for reason in table:
        assert re.fullmatch(r"[a-z]+(-[a-z]+)*", reason.id) and reason.advice.endswith(".")


def test_stats_say_what_to_do_where_something_can_be_done(grace, clang):
    run("grace-cc", clang, "-O2", "-c", EXAMPLE)
    run("grace-cc", clang, "console.o")
    text = grace("stats").stdout
    assert "-O2, not -Os or -Oz: Compile with -Oz" in text and "Nothing needs" not in text


def test_a_rejection_has_an_id_and_advice(grace, clang, small_coreset):
    run(clang, "-Oz", "-c", EXAMPLE, "-o", "plain.o")
    words = ("tune", EXAMPLE, "--refine", "none", "--check", "cmp {} plain.o")
    [record] = grace(*words, "--json").records
    assert record["rejected_ids"] == {"fails-check": record["rejected"]["fails --check"]}
    assert reasons.FAILS_CHECK.advice in grace(*words).stdout


@pytest.mark.parametrize("words", [("--verbose", "tune"), ("tune", "--verbose")])
def test_verbose_shows_commands_and_decisions_and_keeps_the_records_clean(
    grace, small_coreset, words
):
    done = grace(*words, EXAMPLE, "--refine", "none", "--check", "test -s {}", "--json")
    assert len(done.records) == 1
    for told in ("-disable-llvm-passes", "run: test -s", "after TryCoreset", "ships at", " wins"):
        assert told in done.stderr


def test_the_log_file_gets_the_launchers_decisions_and_tracebacks(clang, monkeypatch):
    monkeypatch.setenv("GRACE_LOG", "the log")
    Path("grace.lock").write_text("{")
    shutil.copy(EXAMPLE, "a.c")
    run("grace-cc", clang, "-O2", "-c", "a.c")
    done = subprocess.run(["grace-cc", clang, "-Oz", "-c", "a.c"], capture_output=True, text=True)
    assert done.returncode == 0 and len(done.stderr.splitlines()) == 1
    log = Path("the log").read_text()
    assert "[other-level]" in log and "[bad-settings]" in log and "in read_lock" in log


def test_the_launcher_takes_verbose_and_leaves_the_compilers_alone(grace, clang):
    assert "[no-object-file]" in grace("cc", "--verbose", clang, "--version").stderr
    assert "[no-object-file]" in grace("--verbose", "cc", clang, "--version").stderr
    assert grace("cc", "echo", "--verbose").stdout == "--verbose\n"


def test_a_log_that_cannot_be_written_ends_nothing(grace, monkeypatch):
    monkeypatch.setenv("GRACE_LOG", "absent/log")
    assert grace("config").stderr.count("going on without it") == 1
    assert grace("cc", "true").stderr == ""


def test_project_is_quiet_unless_asked_to_relay_its_launchers(grace, small_coreset):
    shutil.copy(EXAMPLE, "a.c")
    words = ("project", "--build", "$CC -Oz -c a.c", "--refine", "none")
    assert all("to save more" in line for line in grace(*words).stderr.splitlines())
    assert "a.c: replayed from the lock file [replayed]" in grace(*words, "--verbose").stderr


def test_a_log_gets_progress_only_now_and_then_and_in_words(capsys, monkeypatch):
    now = [0]
    monkeypatch.setattr(terminal.time, "monotonic", lambda: now[0])
    with terminal.progress_display() as progress:
        for done in range(5):
            progress("tuning", done, 4)
            now[0] += 9
    assert capsys.readouterr().err == "grace: tuning, 2 of 4 done\n"


def test_names_are_demangled():
    names = {
        "_ZN5shape4areaEi": "shape::area(int)",
        "__ZN5shape4areaEi": "shape::area(int)",
        "_RNvCs1234_7example4walk": "example::walk",
        "_ZN44_$LT$$RF$T$u20$as$u20$core..fmt..Display$GT$3fmt17h0123456789abcdefE": (
            "<&T as core::fmt::Display>::fmt"
        ),
        "_Reset": "_Reset",
        "main": "main",
    }
    assert demangled(list(names), "18") == names


def test_tables_show_demangled_names_and_records_the_symbols(grace):
    Path("a.cpp").write_text(
        "void use(char *), fill(char *);\n"
        "static int either(int which) { char b[999];\n"
        "  if (which) { use(b); use(b + 1); return b[5] * b[3]; }\n"
        "  fill(b); fill(b + 4); return b[9] - b[1]; }\n"
        "int first() { return either(1) + 1; } int second() { return either(0) + 2; }\n"
    )
    write_coreset(Path("c.json"), ["-inline-threshold=120", "default<Oz>"])
    words = ("tune", "a.cpp", "--coreset", "c.json", "--refine", "none", "--max-stack-growth", 5000)
    flags = ("--", "--target=thumbv7em-none-eabi", "-fno-exceptions")
    assert "first()" in grace(*words, *flags).stdout
    assert "_Z5firstv" in grace(*words, "--json", *flags).records[0]["stack_growth"]
