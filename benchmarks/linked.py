"""Flash saved in linked executables, with and without LTO, each of which must pass its tests.

    python benchmarks/linked.py [--targets x86-64,cortex-m4] [--lto no,yes] [--budget 600]

Cortex-M4 needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm. Its
images hold a self-test from benchmarks/firmware, and the parts of newlib-nano that they use.
"""

import argparse
import itertools
import os
import shutil
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path

from measuring import gain, measure, print_header, print_row
from projects import PROJECTS, THUMB

from grace import tune_project
from grace.corpus.fetch import fetch

FIRMWARE = Path(__file__).parent.absolute() / "firmware"
FLAGS = "-Oz -ffunction-sections -fdata-sections -w -I."
MAKEFILE = """app: $(patsubst %.c,%.o,{sources})
\t$(CC) {flags} -fuse-ld=lld -Wl,--gc-sections $^ {libraries} -o $@
%.o: %.c
\t$(CC) {flags} -c $< -o $@
"""
QEMU = "qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -semihosting -kernel"
# For x86-64: the program's own sources besides the portable ones, its flags, and its tests.
HOSTED = {
    "zlib": (
        "gz*.c test/minigzip.c",
        "-DHAVE_UNISTD_H -DHAVE_STDARG_H",
        "cat *.c > all && for n in 1 6 9; do ./app -$n < all | gzip -d | cmp - all && "
        "gzip -$n < all | ./app -d | cmp - all || exit 1; done",
    ),
    "bzip2": (
        "bzip2.c",
        "-D_FILE_OFFSET_BITS=64",
        "for n in 1 2 3; do ./app -z -$n < sample$n.ref | cmp - sample$n.bz2 && "
        "./app -d < sample$n.bz2 | cmp - sample$n.ref || exit 1; done",
    ),
    "cJSON": ("", "", "./app"),
    "Lua": ("lua.c", "-std=c99 -DLUA_USE_LINUX", 'cd testes && ../app -e"_U=true" all.lua'),
}


def prepare(name: str, target: str, lto: str, tree: Path) -> str:
    """Write the Makefile, and return the command that tests the result."""
    project = PROJECTS[name]
    shutil.copytree(fetch(project.package, tree.parent) / project.folder, tree)
    shutil.copytree(FIRMWARE, tree / "firmware")
    extra, flags, check = HOSTED[name]
    extra, libraries = extra or f"firmware/{name}.c", "-lm -ldl"
    if target == "cortex-m4":
        extra, check = f"firmware/{name}.c firmware/start.c", f"{QEMU} app"
        flags = f"{THUMB.replace('-isystem', '-isystem /usr/include/newlib/nano -isystem')}"
        flags += " -mfloat-abi=soft -DBZ_NO_STDIO -DLUA_USE_C89"
        ask = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb"]
        names = ("libm.a", "libc_nano.a", "libnosys.a", "libgcc.a")
        paths = (measure([*ask, f"-print-file-name={n}"]).output.strip() for n in names)
        libraries = f"-nostdlib -T firmware/link.ld {' '.join(paths)}"
    sources = measure(["sh", "-c", f"echo {project.portable} {extra}"], tree).output.strip()
    flags = f"{FLAGS} {flags} {'-flto' if lto == 'yes' else ''}"
    text = MAKEFILE.format(sources=sources, flags=flags, libraries=libraries)
    (tree / "linked.mk").write_text(text)
    return check


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--targets", default="x86-64,cortex-m4")
    parser.add_argument("--lto", default="no,yes")
    parser.add_argument("--only", default=",".join(PROJECTS))
    parser.add_argument("--budget", default="600", help="seconds; or a list, one for each project")
    options = parser.parse_args()
    budgets = itertools.cycle(map(float, options.budget.split(",")))
    projects = dict(zip(options.only.split(","), budgets, strict=False))
    print_header(
        "Target", "LTO", "Project", "Untuned", "Tuned", "Gain", "Trials", "Most frame growth"
    )
    for target, lto in itertools.product(options.targets.split(","), options.lto.split(",")):
        gains = []
        for name, budget in projects.items():
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["GRACE_CACHE_DIR"] = scratch
                check = prepare(name, target, lto, Path(scratch, "tree"))
                with chdir(Path(scratch, "tree")):
                    build = 'make -f linked.mk -j2 CC="$CC"'
                    result = tune_project(
                        build, check=check, artifact="app", budget=budget, llvm=options.llvm
                    )
            sizes = (result.artifact.baseline, result.artifact.tuned)
            gains.append(gain(*sizes))
            trials = sum(unit.evaluations for unit in result.units)
            growth = max(
                (n for unit in result.units for n in unit.stack_growth.values()), default=0
            )
            print_row(target, lto, name, *sizes, gains[-1], trials, growth)
        print_row(target, lto, "Mean", "", "", statistics.fmean(gains), "", "")


if __name__ == "__main__":
    main()
