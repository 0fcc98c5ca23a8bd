"""A small Cortex-M4 build, for the tests of whole builds."""

import json
import shutil
import subprocess
from pathlib import Path

from support import CASES, size_of

MAKEFILE = """F = --target=thumbv7em-none-eabi -mcpu=cortex-m4 -Oz -fomit-frame-pointer \\
  -ffunction-sections $(X)
LEN = 4096
LINK = $(CC) $(F) -nostdlib -Wl,--gc-sections
app.elf: app.o
\techo 'MEMORY { /* the code */ FLASH (rx) : ORIGIN = 0, LENGTH = $(LEN)' \\
  'CONFIG : org = $(LEN), len = 16 RAM : ORIGIN = 0x20000000, LENGTH = 4K }' > memory.ld
\t$(LINK) -Tboard.ld $(LDFLAGS) app.o -o $@
app.o: app.c
\t$(CC) $(F) -c app.c -o $@
clean:
\trm -f app.o app.elf
"""
SCRIPT = """INCLUDE memory.ld
SECTIONS { .text : { *(.text* .rodata*) } > FLASH .bss : { *(.bss*) } > RAM
  /DISCARD/ : { *(.ARM.exidx*) } }
"""


class Firmware:
    """Its methods take make's variables, such as `X=-flto`."""

    def __init__(self, llvm, grace):
        self._llvm, self._grace = llvm, grace
        shutil.copy(CASES / "printer.c", "app.c")
        Path("Makefile").write_text(MAKEFILE)
        Path("board.ld").write_text(SCRIPT)

    @property
    def flash(self):
        return size_of(self._llvm, "app.elf")

    def run(self, command, variables, *words, status=0):
        build = ("--build", f'make -s CC="$CC" {variables}', "--clean", "make -s clean")
        return self._grace(command, *build, "--artifact", "app.elf", "-j1", *words, status=status)

    def tune(self, variables="", *words, status=0):
        quick = ("--top", "4", "--refine", "none")
        return self.run("project", variables, *quick, *words, status=status)

    def make(self, *variables, launcher="grace-cc ", succeeds=True):
        words = ["make", "-sB", f"CC={launcher}{self._llvm.tool('clang')}", *variables]
        done = subprocess.run(words, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    def plain(self, *variables):
        self.make(*variables, launcher="")
        return self.flash

    def replayed(self, *variables):
        assert self.make(*variables).stderr == ""
        return self.flash

    def verdicts(self):
        records = self._grace("stats", "--units", "--json").records
        return {record["input"]: record["verdict"] for record in records}


def locked():
    return json.loads(Path("grace.lock").read_text())["units"]
