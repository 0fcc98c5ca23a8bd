"""Bytes saved in four real builds, each of which must still pass its own tests.

    python benchmarks/projects.py [--thumb] [--peer published_coreset.txt] [--budget-factor 20,300]

The projects are never trained on. It needs make, CMake, ccache and gcc, and for --thumb newlib's
headers (Debian: libnewlib-dev). Gains are against the same clang's -Oz; CPU is in plain builds.
"""

import argparse
import functools
import itertools
import os
import shlex
import shutil
import statistics
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import journal
from measuring import GRACE, Usage, gain, measure, print_header, print_row

from grace.corpus.fetch import fetch
from grace.corpus.manifest import Package
from grace.toolchain import discovery
from grace.toolchain.objects import object_size

THUMB = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -isystem /usr/include/newlib"


@dataclass(frozen=True)
class Project:
    """The commands read $CC and $LEVEL. The `portable` sources need no operating system."""

    package: Package
    build: str
    check: str
    artifact: str
    portable: str
    configure: str = "true"
    folder: str = "."


def package(name: str, registry: str, file: str, sha256: str) -> Package:
    return Package(name, registry, file, sha256, ())


PROJECTS = {
    "zlib": Project(
        package(
            "zlib",
            "deb",
            "zlib_1.2.13.dfsg.orig.tar.bz2",
            "71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1",
        ),
        configure='CFLAGS="$LEVEL" ./configure --static',
        build="make -j2 libz.a minigzip",
        check="make test",
        artifact="minigzip",
        portable="adler32.c *compr*.c crc32.c deflate.c inf*.c trees.c zutil.c",
    ),
    "bzip2": Project(
        package(
            "bzip2",
            "deb",
            "bzip2_1.0.8.orig.tar.gz",
            "ab5a03176ee106d3f0fa90e381da478ddae405918153cca248e682cd0c4a2269",
        ),
        build='make -j2 CC="$CC" CFLAGS="$LEVEL -D_FILE_OFFSET_BITS=64" bzip2',
        check='make CC="$CC" CFLAGS="$LEVEL -D_FILE_OFFSET_BITS=64" test',
        artifact="bzip2",
        portable="blocksort.c bzlib.c *compress.c *table.c huffman.c",
    ),
    "cJSON": Project(
        package(
            "cjson",
            "deb",
            "cjson_1.7.15.orig.tar.gz",
            "5308fd4bd90cef7aa060558514de6a1a4a0819974a26e6ed13973c5f624c24b2",
        ),
        configure='cmake -B b -DCMAKE_C_FLAGS="$LEVEL" -DENABLE_CJSON_UTILS=On '
        "-DENABLE_CUSTOM_COMPILER_FLAGS=Off",
        build="cmake --build b -j2 --target cjson cjson_utils",
        # Each of its test programs includes the whole library, and is no part of the product.
        check="GRACE_EXCLUDE=tests,test.c,fuzzing cmake --build b -j2 && cd b && ctest",
        artifact="b/libcjson.so",
        portable="cJSON.c cJSON_Utils.c",
    ),
    "Lua": Project(
        package(
            "lupa",
            "pypi",
            "lupa-2.8.tar.gz",
            "d8022641b9ec8ecf2c5ecbe9f47e5a70e0b87c4b5ae921b92cb02a638e0acd08",
        ),
        folder="third-party/lua54",
        build='make -j2 CC="$CC" CFLAGS="$LEVEL -std=c99 -DLUA_USE_LINUX" MYLIBS=-ldl',
        check='cd testes && ../lua -e"_U=true" all.lua',
        artifact="lua",
        portable="$(ls l*.c | grep -v -e ltests.c -e '^lua.c')",
    ),
    "tinyxml2": Project(
        package(
            "tinyxml2",
            "deb",
            "tinyxml2_9.0.0+dfsg.orig.tar.xz",
            "96510f47a5db537f70dff3e83dd71fd2180cbba4aa76c589a549467e7f34bc9b",
        ),
        build='make CXX="$CC" CXXFLAGS="$LEVEL" libtinyxml2.a',
        check="g++ xmltest.cpp libtinyxml2.a -o xmltest && ./xmltest",
        artifact="libtinyxml2.a",
        portable="tinyxml2.cpp",
    ),
}
# The means are over these. The C++ project needs a hosted library, and is reported beside them.
C_PROJECTS = "zlib,bzip2,cJSON,Lua"
NO_LOCK = "none"  # in place of a budget: the builds that make no lock file
COLUMNS = ("Object bytes", "Gain", "Linked bytes", "Linked gain", "CPU", "CPU s", "Units")


@dataclass(frozen=True)
class Result:
    objects: int
    linked: int
    usage: Usage
    files: dict[str, bytes]


class Bench:
    def __init__(self, project: Project, options: argparse.Namespace, scratch: Path) -> None:
        self.project, self.thumb = project, options.thumb
        self.toolchain = discovery.select(options.llvm)
        self.sources = fetch(project.package, scratch) / project.folder
        self.tree, self.cache = scratch / "tree", scratch / "cache"
        self.build = project.build
        if self.thumb:
            each = f"test -f ${{0%.c}}.o || $CC $LEVEL {THUMB} -c $0"
            self.build = f"ls {project.portable} | xargs -P2 -n1 sh -c '{each}'"

    def run(
        self,
        compiler: str,
        level: str = "-Oz",
        command: list | None = None,
        lock: bytes = b"",
        is_warm: bool = False,
        **variables: str,
    ) -> Result:
        """Build a fresh copy, with empty caches unless it `is_warm`."""
        for folder in [self.tree] if is_warm else [self.tree, self.cache]:
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.sources, self.tree)
        if lock:
            (self.tree / "grace.lock").write_bytes(lock)
        variables |= {"CC": compiler, "LEVEL": level, "GRACE_CACHE_DIR": str(self.cache)}
        variables["CCACHE_DIR"] = str(self.cache / "ccache")
        if not self.thumb:
            measure(["sh", "-c", self.project.configure], self.tree, **variables)
        usage = measure(command or ["sh", "-c", self.build], self.tree, **variables)
        files = {str(path): path.read_bytes() for path in self.tree.rglob("*.o")}
        size = self.toolchain.tool("llvm-size")
        objects = sum(object_size(data, size) for data in files.values())
        linked = (
            0 if self.thumb else object_size((self.tree / self.project.artifact).read_bytes(), size)
        )
        if (
            "grace" in compiler
            and not self.thumb
            and not lock
            and not variables.get("GRACE_CORESET")
        ):
            measure(["sh", "-c", self.project.check], self.tree, **variables)
        return Result(objects, linked, usage, files)


def tuned_and_replayed(bench: Bench, launched: str, name: str, budget: float) -> dict[str, Result]:
    command = [*GRACE, "project", "--build", bench.build, "--jobs", "1", "--budget", budget]
    tuned = bench.run(launched, command=command)
    lock = (bench.tree / "grace.lock").read_bytes()
    replays = {"replay": bench.run(launched, lock=lock)}
    replays["warm replay"] = bench.run(launched, lock=lock, is_warm=True)
    cached = launched.replace(" ", " ccache ")
    bench.run(cached, lock=lock, is_warm=True)
    replays["warm replay with ccache"] = bench.run(cached, lock=lock, is_warm=True)
    for kind, replay in replays.items():
        assert replay.files == tuned.files, f"the {kind} differs"
    return {name: tuned} | {f"{name}, {kind}": replay for kind, replay in replays.items()}


def without_lock(bench: Bench, launched: str, options: argparse.Namespace) -> dict[str, Result]:
    results = {"clang -Os": bench.run(bench.toolchain.tool("clang"), "-Os")}
    if not bench.thumb:
        results["gcc -Os"] = bench.run("gcc", "-Os")
    if options.peer:
        peer = bench.tree.with_name("peer.json")
        measure([*GRACE, "coreset", "import", options.peer, "-o", peer])
        chosen = {"GRACE_CORESET": str(peer), "GRACE_TOP": str(options.peer_top)}
        results["published coreset"] = bench.run(launched, GRACE_REFINE="none", **chosen)
    return results | {"grace cc": bench.run(launched)}


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    """A row of the table for each build."""
    name, builds = case
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(PROJECTS[name], options, Path(scratch))
        clang = bench.toolchain.tool("clang")
        launched = shlex.join([str(Path(GRACE[0]).with_name("grace-cc")), clang])
        plain = bench.run(clang)
        if builds == NO_LOCK:
            results = {"clang -Oz": plain} | without_lock(bench, launched, options)
        else:
            budget = float(builds) * plain.usage.cpu_s
            results = tuned_and_replayed(bench, launched, f"grace project, {builds}", budget)
    return {
        build: {
            "Object bytes": result.objects,
            "Gain": gain(plain.objects, result.objects),
            "Linked bytes": result.linked,
            "Linked gain": gain(plain.linked, result.linked),
            "CPU": f"{result.usage.cpu_s / plain.usage.cpu_s:.1f}",
            "CPU s": result.usage.cpu_s,
            "Units": len(result.files),
        }
        for build, result in results.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--thumb", action="store_true", help="Cortex-M4, objects only")
    parser.add_argument("--peer", type=Path, help="a list of sequences to import and compare with")
    parser.add_argument("--peer-top", type=int, default=100)
    parser.add_argument(
        "--budget-factor", default="300", help=f"a comma list, in plain builds, or {NO_LOCK}"
    )
    parser.add_argument("--only", default=C_PROJECTS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="projects at once")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    budgets = dict.fromkeys([NO_LOCK, *options.budget_factor.split(",")])
    cases = list(itertools.product(options.only.split(","), budgets))
    work = functools.partial(examine, options)
    gains = defaultdict(list)
    print_header("Project", "Build", *COLUMNS)
    for (name, _), rows in journal.results(work, cases, options.journal, options.jobs):
        for build, row in rows.items():
            gains[build].append(row["Gain"])
            print_row(name, build, *(row[column] for column in COLUMNS))
    print_header("Build", "Mean gain")
    for build, values in gains.items():
        print_row(build, statistics.fmean(values))


if __name__ == "__main__":
    main()
