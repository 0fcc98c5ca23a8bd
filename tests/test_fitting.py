"""Images that overflow their flash untuned, and `--fit`."""

import re
import shutil
from pathlib import Path

import pytest
from firmware import locked

from grace.routes import room


@pytest.mark.parametrize("lto", ["X=", "X=-flto"])
def test_an_image_that_fits_only_when_tuned(llvm, firmware, lto):
    plain = firmware.plain(lto)
    length = f"LEN={plain - 2}"
    firmware.make(lto, length, launcher="", succeeds=False)
    check = f"{llvm.tool('llvm-size')} app.elf | awk 'NR == 2 {{ print $1 }}' >> tested"
    done = firmware.tune(f"{lto} {length}", "--check", check)
    assert "untuned, it overflows by 2 bytes" in done.stderr
    assert {*Path("tested").read_text().split()} == {str(tuned := firmware.flash)}

    reports = "LDFLAGS=-Wl,--print-memory-usage,--dependency-file=app.d"
    done = firmware.make(lto, length, reports)
    assert re.findall(r"FLASH: +(\d+) B", done.stdout + done.stderr) == [str(tuned)]
    assert "overflowed" not in done.stderr and firmware.flash == tuned
    assert {*re.findall(r"^(\S+):$", Path("app.d").read_text(), re.M)} - {"grace.lock"} == {
        *("app.o", "board.ld", "memory.ld")
    }

    # After an edit the engine tries the recipe, and the untuned link still may not speak.
    Path("app.c").write_text(Path("app.c").read_text().replace("put('0')", "put(' ')"))
    assert (tuned := firmware.replayed(lto, length)) < plain - 2
    error = firmware.make(lto, "LEN=100", succeeds=False).stderr
    assert re.findall(r"overflowed by (\d+)", error) == [str(tuned - 100)]


def test_what_never_fits_is_locked_untested_and_leaves_no_image(firmware):
    done = firmware.tune("LEN=100", "--check", "touch tested", status=1)
    [entry] = locked()
    assert not Path("app.elf").exists() and not Path("tested").exists()
    assert f"{firmware.replayed() - 100} bytes are missing" in done.stderr and entry["recipe"]


def test_a_link_outside_the_launcher_may_overflow_too(llvm, firmware):
    plain = firmware.plain(linker := f"LINK={llvm.tool('ld.lld')}")
    firmware.run("project", f"LEN={plain - 2} {linker}", "--top", "1", "--refine", "options")
    assert firmware.flash <= plain - 2


@pytest.mark.skipif(not shutil.which("arm-none-eabi-ld"), reason="needs GNU ld for Arm")
def test_gnu_ld_is_given_room_too(firmware):
    linker = f"LDFLAGS=--ld-path={shutil.which('arm-none-eabi-ld')}"
    plain = firmware.plain(linker)
    table = firmware.tune(f"LEN={plain - 2} {linker}").stdout
    assert re.search(rf"app.elf \(flash\) +{plain} +{firmware.flash} ", table)


def test_a_failing_check_with_no_untuned_image_blames_no_one(firmware):
    done = firmware.tune(f"LEN={firmware.plain() - 2}", "--check", "false", status=1)
    assert "either may be at fault" in done.stderr and not Path("grace.lock").exists()


def test_only_a_lack_of_room_is_overlooked():
    full = "ld: region `FLASH' overflowed by 8 bytes\nld: region `RAM' overflowed by 1 byte"
    assert room.overflow_in(full) == 9
    assert room.overflow_in(f"{full}\nmain.c: undefined reference to `f'") == 0


def test_fit_stops_as_soon_as_it_is_met(firmware):
    plain = firmware.plain()

    def trials(fit, *words, status=0):
        done = firmware.run("project", "", "--json", "--fit", fit, *words, status=status)
        return done.records[0]["evaluations"], done.stderr

    assert trials("1K")[0] == 0 and firmware.flash == plain
    assert 0 < trials(hex(plain - 2), "--budget", "600")[0] < 30 and firmware.flash <= plain - 2
    assert trials(plain - 2)[0] == 0  # the lock file suffices now
    _, errors = trials(100, "--budget", "3", status=1)
    assert f"{firmware.flash - 100} bytes are missing" in errors
    assert "not '12 parsecs'" in firmware.tune("", "--fit", "12 parsecs", status=2).stderr
