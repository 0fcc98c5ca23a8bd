"""A lock file through the changes that a project goes through."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from firmware import locked
from support import EXAMPLE, run, size_of, thorough

from grace import lock
from grace.cc import stats
from grace.core import reasons

QUICK = ("--top", "2", "--refine", "none", "-j1")


def edit(old, new, path="app.c"):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.mark.parametrize("lto", ["", "-flto"])
def test_flags_that_change_with_each_build_keep_the_gain(firmware, monkeypatch, lto):
    firmware.tune(f"'X={lto} -DREVISION=1 -Ione'")
    tuned = firmware.flash
    assert tuned < firmware.plain(f"X={lto}")
    monkeypatch.setenv("GRACE_STRICT", "1")
    for flags in ("-DREVISION=2", "-DWHEN='\"a -b\"' -Itwo -g"):
        assert firmware.replayed(f"X={lto} {flags}") == tuned
    monkeypatch.delenv("GRACE_STRICT")
    assert firmware.replayed(f"X={lto} -DSTEP=12") < firmware.plain(f"X={lto} -DSTEP=12")
    assert firmware.verdicts()["app.elf" if lto else "app.c"] in ("other-flags", "edited-source")


@pytest.mark.parametrize("boards", ["-DBOARD_A,-DBOARD_B", thorough("-flto -Ia,-flto -Ib")])
def test_boards_share_a_file_until_it_is_pruned(firmware, monkeypatch, boards):
    for name, text in (("a", ""), ("b", "#define BOARD_B")):
        Path(name).mkdir()
        Path(name, "board.h").write_text(text)
    edit("volatile int", '#if __has_include("board.h")\n#include "board.h"\n#endif\nvolatile int')
    images = {}
    for flags in boards.split(","):
        firmware.tune(f"'X={flags}'")
        images[flags] = Path("app.elf").read_bytes()
    monkeypatch.setenv("GRACE_STRICT", "1")
    for flags, image in images.items():
        firmware.make(f"X={flags}")
        assert Path("app.elf").read_bytes() == image
    assert len({*images.values()}) == 2
    entries = len(lock.read_lock(Path("grace.lock")))
    firmware.tune(f"'X={flags}'", "--prune")
    assert len(lock.read_lock(Path("grace.lock"))) == entries / 2


def test_another_revision_adds_a_line_and_no_entry(firmware):
    for revision in (1, 2):
        firmware.tune(f"X=-DREVISION={revision}")
    [entry] = locked()
    assert "-DREVISION=1" in entry["flags"] and "-DREVISION=2" in entry["also"][0][0]


def test_a_loss_is_named_and_strict_fails_on_it(firmware, monkeypatch):
    Path("grace.toml").write_text("strict = true")
    assert "app.c: no lock file" in firmware.make(succeeds=False).stderr
    firmware.tune()
    edit("volatile int", "/* only a comment */ volatile int")
    firmware.replayed()
    assert firmware.verdicts() == {"app.c": "replayed", "app.elf": "link"}
    for variables, cause in (
        ("X=-mcpu=cortex-m7", "app.c: locked only for builds without -mcpu=cortex-m7"),
        ("X=-DSTEP=12", "app.c: replayed on an edited source"),
        ("X=-flto", "app.elf: LTO link that is not in a lock file"),
    ):
        error = firmware.make(variables, succeeds=False).stderr
        assert cause in error and "grace project" in error
        assert Path("app.o").exists() == ("lto" in variables)
    firmware.make("X=-O0")  # that cannot be tuned

    monkeypatch.setenv("GRACE_STRICT", "0")
    assert "left untuned: locked only for" in firmware.make("X=-mcpu=cortex-m7").stderr


def test_a_strict_build_may_compile_the_tests(clang, firmware, monkeypatch):
    Path("test.c").write_text("int main(void) { return 0; }")
    firmware.tune("", "--check", "$CC -Oz -c test.c")
    monkeypatch.setenv("GRACE_STRICT", "1")
    run("grace-cc", clang, "-Oz", "-c", "test.c")
    assert firmware.verdicts()["test.c"] == "locked-untuned"


def test_a_header_edit_raises_no_alarm_over_bytes_that_the_link_drops(firmware):
    Path("step.h").write_text("#define STEP 10")
    firmware.tune("'X=-include step.h'")
    assert locked()[0]["unneeded"] == ["port", "show", "unused"]
    Path("step.h").write_text("#define STEP 1000")
    assert firmware.replayed("X=-include step.h") < firmware.plain("X=-include step.h")


def test_a_link_that_passes_the_launcher_by_is_named(llvm, firmware):
    firmware.tune("X=-flto")
    firmware.make("X=-flto", f"LINK={llvm.tool('clang')} $(F) -nostdlib")
    assert firmware.verdicts()["app.elf"] == "link-not-seen"
    firmware.make("X=-flto")
    assert firmware.verdicts() == {"app.c": "compiled-for-link", "app.elf": "replayed"}


def test_two_images_of_one_name_have_an_entry_each(clang, grace, firmware, monkeypatch):
    for board in "ab":
        shutil.copytree(".", f"../{board}")
    for board in "ab":
        shutil.move(f"../{board}", board)
    edit("#ifdef BOARD_B", "#if 1", "b/app.c")
    build = 'for b in a b; do make -sB -C $b CC="$CC" X=-flto; done'
    records = grace("project", "--build", build, "--top", "4", "--refine", "none", "--json").records
    assert len({record["tuned"] for record in records if not record["fell_back"]}) == 2
    run("sh", "-c", build, env={**os.environ, "CC": f"grace-cc {clang}", "GRACE_STRICT": "1"})


def test_tuning_again_changes_only_what_was_edited_and_a_second_budget_adds(grace, small_coreset):
    for name in ("a", "b"):
        shutil.copy(EXAMPLE, f"{name}.c")
    words = ("project", "--build", "$CC -Oz -c a.c && $CC -Oz -c b.c", "--json", "--top", "2")
    grace(*words, "--refine", "none")
    first = locked()
    Path("b.c").write_text(f"{EXAMPLE.read_text()}\nint added(void) {{ return 1; }}")
    records = grace(*words, "--refine", "none").records
    assert [bool(record["evaluations"]) for record in records] == [False, True]
    assert locked()[0] == first[0] and locked()[1]["recipe"] == first[1]["recipe"]

    grace(*words, "--refine", "options")
    second = locked()
    assert second[0]["tuned"] < first[0]["tuned"]
    # No time to search, or a worse search, loses nothing.
    assert "the budget ran out" in grace(*words, "--budget", "0.1").stderr
    grace(*words, "--refine", "none")
    assert locked() == second


def test_a_size_run_builds_with_the_speed_entries(llvm, grace, monkeypatch):
    shutil.copytree(Path(__file__).with_name("formats") / "replay-1", ".", dirs_exist_ok=True)
    shutil.copy("work.o.lock", "grace.lock")
    [speed] = locked()
    grace("project", "--build", 'make -B CC="$CC" queue.o work.o', "--prune", *QUICK)
    assert speed in locked()
    verdicts = {r["input"]: r["verdict"] for r in grace("stats", "--units", "--json").records}
    assert verdicts["work.c"] == "replayed-for-speed"


def test_a_linked_source_is_found_in_a_checkout_elsewhere(clang, grace, small_coreset, monkeypatch):
    Path("../vendor").mkdir()
    shutil.copy(EXAMPLE, "../vendor/a.c")
    Path("lib").symlink_to(Path("../vendor").resolve())
    grace("project", "--build", "$CC -Oz -c lib/a.c", *QUICK)
    assert locked()[0]["source"] == "lib/a.c"
    shutil.copytree(".", "../deep/er", symlinks=True)
    monkeypatch.chdir("../deep/er")
    monkeypatch.setenv("GRACE_STRICT", "1")
    grace("cc", clang, "-Oz", "-c", "lib/a.c")


def test_mending_the_lock_file_rebuilds_what_it_spoiled(clang, grace):
    shutil.copy(EXAMPLE, "a.c")
    Path("grace.lock").write_text("{\n<<<<<<< ours\n")
    assert "merge-conflict" in grace("cc", clang, "-Oz", "-MMD", "-c", "a.c").stderr
    assert "grace.lock" in Path("a.d").read_text()


def test_a_rebuild_runs_only_the_front_end(llvm, clang, grace, small_coreset):
    Path("blob").write_text("1" * 64)
    shutil.copy(EXAMPLE, "a.c")
    Path("b.c").write_text(f'{EXAMPLE.read_text()}\n__asm__(".data\\n.incbin \\"blob\\"");')
    grace("project", "--build", "$CC -Oz -c a.c && $CC -Oz -c b.c", *QUICK)
    Path("blob").write_text("1" * 128)
    before = {name: size_of(llvm, f"{name}.o") for name in "ab"}
    logs = {n: grace("cc", "--verbose", clang, "-Oz", "-c", f"{n}.c").stderr for n in "ab"}
    assert "bin/opt" not in logs["a"]
    assert [size_of(llvm, f"{name}.o") - before[name] for name in "ab"] == [0, 64]
    grace("cache", "clear")
    assert "bin/opt" in grace("cc", "--verbose", clang, "-Oz", "-c", "a.c").stderr


def test_the_launcher_keeps_to_the_limits(clang, grace, small_coreset, monkeypatch):
    shutil.copy(EXAMPLE, "a.c")
    grace("project", "--build", "$CC -Oz -c a.c", *QUICK)
    grace("cache", "clear")
    for setting, verdict in (("MAX_INPUT_MB", "too-large"), ("TRIAL_SECONDS", "fault")):
        environment = {**os.environ, f"GRACE_{setting}": "0.0001"}
        subprocess.run(["grace-cc", clang, "-Oz", "-c", "a.c"], env=environment, check=True)
        assert json.loads(grace("stats", "--units", "--json").stdout)["verdict"] == verdict


def test_a_locked_recipe_that_cannot_be_built_says_why(clang, grace, small_coreset):
    shutil.copy(EXAMPLE, "a.c")
    grace("project", "--build", "$CC -Oz -c a.c", *QUICK)
    grace("cache", "clear")
    # No setting leaves the workers their time and gives the tools none.
    hurried = "from grace.core import limits; limits._TRIALS_PER_BUILD = 0"
    command = [sys.executable, "-c", f"{hurried}; from grace.__main__ import cc; cc()"]
    done = subprocess.run([*command, clang, "-Oz", "-c", "a.c"], capture_output=True, check=True)
    assert b"took longer than" in done.stderr
    assert json.loads(grace("stats", "--units", "--json").stdout)["verdict"] == "fault"


def test_the_statistics_log_is_bounded_and_loses_no_count(monkeypatch):
    monkeypatch.setattr(stats, "_MOST_BYTES", 5000)
    for number in range(500):
        stats.count(reasons.TUNED if number < 499 else reasons.NO_GAIN, f"/{number % 100}.c", 3, 2)
    assert Path(stats.stats_path()).stat().st_size <= 5000
    assert stats.totals(stats.stats_path())[reasons.TUNED] == (499, 1497, 998)
    assert list(stats.latest(stats.stats_path()).items())[-1] == ("/99.c", reasons.NO_GAIN)
