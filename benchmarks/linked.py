"""Flash saved in linked executables, with and without LTO, each of which must pass its tests.

    python benchmarks/linked.py [--targets x86-64,cortex-m4,rv32] [--lto no,yes] [--builds 300]

Cortex-M4 needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm, and RV32
what platforms.py names. Their images hold a self-test from benchmarks/firmware, and the parts of
the C library that they use. The budget is the CPU time of so many plain builds, on one core.
"Link" is the CPU time of a replayed link with no cache, in plain links, and "Again" with one.

--lto also takes `thin`, and `gnu` for full LTO through GNU ld, which on Cortex-M4 GCC drives. That
needs an --llvm with LLVMgold.so, such as /usr/lib/llvm-19.

With --corpus it links packages of the training corpus instead, for choices of design. Such an image
keeps each function that nothing in the package calls, has no C library, and is not run.
"""

import argparse
import functools
import itertools
import os
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import journal
import savings
from measuring import GRACE, gain, measure, print_header, print_row
from platforms import MAIN_TARGETS, PLATFORMS, RUN_TIME
from projects import C_PROJECTS, PROJECTS, THUMB

from grace.corpus.fetch import fetch
from grace.corpus.manifest import package_units, read_manifest
from grace.toolchain import discovery
from grace.toolchain.objects import object_size

FIRMWARE = Path(__file__).parent.absolute() / "firmware"
MANIFEST = Path(__file__).parent.parent.absolute() / "corpus" / "packages.json"
LAUNCHER = Path(GRACE[0]).with_name("grace-cc")
FLAGS = "-Oz -ffunction-sections -fdata-sections -w -I."
MAKEFILE = """.SUFFIXES:
app: $(addsuffix .o,{sources})
\t{link} -Wl,--gc-sections $^ {libraries} $(LDFLAGS) -o $@
%.o: %
\t$(CC) {flags} $(CFLAGS) -c $< -o $@
"""
LTO_FLAGS = {"no": [], "yes": ["-flto"], "thin": ["-flto=thin"], "gnu": ["-flto"]}
LINKS = {"yes": "lld", "thin": "ThinLTO", "gnu": "GNU ld"}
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
    "tinyxml2": ("xmltest.cpp", "--driver-mode=g++", "./app"),
    "cJSON": ("", "", "./app"),
    "Lua": ("lua.c", "-std=c99 -DLUA_USE_LINUX", 'cd testes && ../app -e"_U=true" all.lua'),
}


def prepare(name: str, target: str, lto: str, tree: Path, clang: str) -> str:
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
    if target == "rv32":
        platform = PLATFORMS[target]
        extra, check = f"firmware/{name}.c", f"{platform.emulator[0]} app"
        flags = f"{' '.join(platform.flags)} -DBZ_NO_STDIO -DLUA_USE_C89"
        # The C library's members call into it, which they cannot if it is bitcode.
        measure([clang, *platform.flags, *FLAGS.split(), "-c", RUN_TIME, "-o", "start.o"], tree)
        libraries = f"-nostdlib start.o {' '.join(platform.libraries)}"
    sources = measure(["sh", "-c", f"echo {project.portable} {extra}"], tree).output.strip()
    flags = " ".join([FLAGS, flags, *LTO_FLAGS[lto]])
    link = f"$(CC) {flags} -fuse-ld={'bfd' if lto == 'gnu' else 'lld'}"
    if (lto, target) == ("gnu", "cortex-m4"):
        plugin = Path(clang).parent.parent / "lib" / "LLVMgold.so"
        link = f"$(filter-out {clang},$(CC)) {' '.join(ask)} -Wl,-plugin,{plugin}"
        link += ",-plugin-opt=mcpu=cortex-m4,--no-enum-size-warning"
        libraries = libraries.replace("link.ld", "link.ld -Wl,--start-group") + " -Wl,--end-group"
    text = MAKEFILE.format(sources=sources, flags=flags, libraries=libraries, link=link)
    (tree / "linked.mk").write_text(text)
    return check


def prepare_package(name: str, target: str, lto: str, tree: Path, clang: str) -> None:
    [package] = (package for package in read_manifest(MANIFEST) if package.name == name)
    shutil.copytree(fetch(package, MANIFEST.parent), tree)
    units = package_units(package, tree, MANIFEST)
    flags = [*FLAGS.split(), *PLATFORMS[target].flags, *units[0].flags, "-DNDEBUG"]
    objects = {}
    for unit in units:
        compiled = [clang, *flags, "-c", unit.source, "-o", f"{unit.source}.plain"]
        if not subprocess.run(compiled, cwd=tree, capture_output=True).returncode:
            objects[unit.source] = compiled[-1]
    if not objects:
        raise SystemExit(f"no source of {name} compiles for {target}")
    symbols = measure([Path(clang).with_name("llvm-nm"), *objects.values()], tree).output
    roots = {*re.findall(r" T (\w+)", symbols)} - {*re.findall(r" U (\w+)", symbols)}
    kept = "".join(f",-u,{root}" for root in sorted(roots))
    libraries = f"-nostdlib -static -Wl,-e,{min(roots)},--unresolved-symbols=ignore-all{kept}"
    words = shlex.join(flags + LTO_FLAGS[lto])
    link = f"$(CC) {words} -fuse-ld=lld"
    text = MAKEFILE.format(sources=" ".join(objects), flags=words, libraries=libraries, link=link)
    (tree / "linked.mk").write_text(text)


def flash(tree: Path) -> int:
    return object_size((tree / "app").read_bytes(), "llvm-size")


def project_words(options: argparse.Namespace, check: str | None) -> list[str]:
    words = ["--build", 'make -f linked.mk CC="$CC"', "--clean", "find -name '*.c*.o' -delete"]
    words += ["--artifact", "app", "--llvm", options.llvm, "--jobs", "1"]
    return words + (["--check", check] if check else [])


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    target, lto, name, builds = case
    clang = discovery.select(options.llvm).tool("clang")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRACE_CACHE_DIR"], tree = scratch, Path(scratch, "tree")
        check = (prepare_package if options.corpus else prepare)(name, target, lto, tree, clang)
        plain = measure(["make", "-f", "linked.mk", f"CC={clang}"], tree).cpu_s
        baseline = flash(tree)
        words = [*project_words(options, check), "--budget", int(builds) * plain]
        usage = measure([*GRACE, "project", *words], tree, GRACE_LOG=f"{scratch}/log")
        sizes = {"baseline": baseline, "tuned": flash(tree)}
        log = "" if lto == "no" else Path(scratch, "log").read_text()
        steps = savings.steps(log, *sizes.values(), plain) if log else []
        measure(["make", "-B", "-f", "linked.mk", f"CC={LAUNCHER} {clang}"], tree)
        cold = link_seconds(tree, f"{LAUNCHER} {clang}", GRACE_NO_CACHE="1")
        warm = link_seconds(tree, f"{LAUNCHER} {clang}")
        measure(["make", "-B", "-f", "linked.mk", f"CC={clang}"], tree)
        own = link_seconds(tree, clang)
    cpu = {"cpu": usage.cpu_s / plain, "link": cold / own, "again": warm / own}
    return {**sizes, **cpu, "peak_mb": usage.peak_mb, "steps": steps}


def link_seconds(tree: Path, compiler: str, **environment: str) -> float:
    (tree / "app").unlink()
    return measure(["make", "-f", "linked.mk", f"CC={compiler}"], tree, **environment).cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--targets", default=MAIN_TARGETS)
    parser.add_argument("--lto", default="no,yes")
    parser.add_argument("--only", default=C_PROJECTS)
    parser.add_argument("--corpus", help="a comma list of its packages, in place of the projects")
    parser.add_argument("--builds", default="300", help="a comma list of budgets")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="projects at once")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    parser.add_argument("--plot", type=Path, help="an SVG of the links' gain against time")
    options = parser.parse_args()
    names = options.corpus or options.only
    lists = (options.targets, options.lto, names, options.builds)
    cases = list(itertools.product(*(text.split(",") for text in lists)))
    work = functools.partial(examine, options)
    gains, runs = defaultdict(list), defaultdict(list)
    print_header(
        *("Target", "LTO", "Project", "Budget", "Untuned", "Tuned", "Gain"),
        *("CPU", "Link", "Again", "MB"),
    )
    for case, result in journal.results(work, cases, options.journal, options.jobs):
        sizes = (result["baseline"], result["tuned"])
        gains[*case[:2], "Mean", case[3]].append(gain(*sizes))
        if steps := result.get("steps"):
            runs[f"{case[0]}, {LINKS[case[1]]}, {case[3]} builds"].append(
                [savings.Step(*s) for s in steps]
            )
        print_row(
            *case,
            *sizes,
            gain(*sizes),
            round(result["cpu"]),
            result["link"],
            result["again"],
            round(result["peak_mb"]),
        )
    for key, values in sorted(gains.items()):
        print_row(*key, "", "", statistics.fmean(values), "", "", "", "")
    print_header("Gain by stage", savings.SEQUENCES, *savings.STAGES.values())
    for name, group in runs.items():
        print_row(name, *savings.by_stage(group))
    if options.plot and runs:
        savings.plot(runs, options.plot)


if __name__ == "__main__":
    main()
