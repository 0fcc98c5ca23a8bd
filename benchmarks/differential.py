"""Runs many recipes on each of many programs, and compares what the programs do.

    python benchmarks/differential.py --gcc-tests gcc.c-torture/execute --journal pairs.jsonl

It needs Debian's csmith and libcsmith-dev, and what platforms.py names. The programs take turns at
the targets, and the reference is each with no passes. A third of the recipes are shipped
sequences, and a third have further stable genes, as refinement adds them. The rest have random
decisions on inlining, a tail for every function, and options of the code generator. They are
compiled in a forked process, which is five times as quick as with stock tools;
differential_builds.py tests what ships. A mismatch is cut down to the fewest genes that show it.
"""

import argparse
import contextlib
import ctypes
import functools
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import journal
import specimens
from measuring import measure, print_header, print_row
from platforms import PLATFORMS

from grace import objectives, routes
from grace.building.builder import read_source
from grace.core import catalogue
from grace.core.application import Application
from grace.core.commands import run_tool
from grace.core.compilation import Compilation
from grace.core.errors import CommandFailed, InputError
from grace.core.mandate import FREE
from grace.core.recipe import Recipe
from grace.ir.applying import apply_stem, apply_tails
from grace.llvm.door import Library
from grace.llvm.jit import loaded_main
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context, Module
from grace.stages.preparing import usual_coreset
from grace.stages.strategy import Strategy
from grace.toolchain import discovery

# The objectives whose shipped coresets are tried, with the level of their programs.
LEVELS = {"size": "-Oz", "instcount": "-O2", "cycles": "-O2", "runtime": "-O3"}
CPP = Path(__file__).parent.parent / "tests" / "cases" / "language.cpp"
CPP_OUTPUT = "0 +70 9 +4 -4 100 +6 -6 -1 +8 -8 -70 grave 63 s 7 ~ ~ ~ ~"
MAIN = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)  # some read `argc`
REFUSED = "refused"  # LLVM or the link failed, so GRACE would ship nothing
REFERENCE_S, CANDIDATE_S, LIMIT_S = 0.3, 20, 60


@functools.cache
def toolchain_of(release: str):
    toolchain = discovery.select(release)
    llvm = Library(str(toolchain.library))
    with Context(llvm) as context:  # what LLVM sets up on first use, each fork then inherits
        module = context.parse(b"define i32 @main() { ret i32 0 }")
        run_passes(module, "default<O2>")
        with loaded_main(llvm, emit_object(module)) as main:
            main()
    return toolchain, llvm


def forked(work: Callable[[], int]) -> tuple[int, bytes]:
    """The exit status of `work` in a process of its own, and what it prints."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.dup2(writer, 1)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        signal.alarm(LIMIT_S)
        status = 1
        with contextlib.suppress(Exception):
            status = work()
        os._exit(status & 255)
    os.close(writer)
    with os.fdopen(reader, "rb") as output:
        printed = output.read()
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), printed


def spelt_out(words: tuple, module: Module) -> Recipe:
    """A word `tail:GENE` is in every function's tail, and `inlining:SEED` draws decisions.

    With `tables:narrow`, the tables are narrowed.
    """
    names = [module.name(function) for function in module.definitions()]
    recipe = Recipe(
        tuple(word for word in words if ":" not in word), narrows_tables="tables:narrow" in words
    )
    for seed in (word for word in words if word.startswith("inlining:")):
        rng = random.Random(seed)
        recipe = recipe.with_inlining({name: rng.random() < 0.4 for name in names})
    tail = tuple(word.removeprefix("tail:") for word in words if word.startswith("tail:"))
    return recipe.with_tails(dict.fromkeys(names, tail))


class Bench:
    """One program on one platform. Recipes that give the same object share one run of it."""

    def __init__(self, release: str, target: str, file: Compilation, folder: Path) -> None:
        self.toolchain, self.llvm = toolchain_of(release)
        self.platform, self.file, self.folder = PLATFORMS[target], file, folder
        self.behaviours: dict[bytes, str] = {}
        self._modules: dict[str, bytes] = {}
        self._objects: dict[tuple[str, tuple], bytes] = {}

    def prepare(self, tried: list[tuple[str, tuple]]) -> None:
        """Compile recipes in one process, which is quicker, for as long as that lives."""
        for level in {level for level, _ in tried} - self._modules.keys():
            route = routes.of_file(self.file.with_flags(level), self.toolchain)
            self._modules[level] = read_source(route, self.file.source).data
        while pending := [recipe for recipe in tried if recipe not in self._objects]:
            _, printed = forked(lambda: sum(self._compile(*recipe) for recipe in pending))
            objects = [bytes.fromhex(line) for line in printed.decode().split("\n")[:-1]]
            self._objects.update(zip(pending, [*objects, b""], strict=False))

    def behaviour(self, level: str, genes: tuple, seconds: float = CANDIDATE_S) -> str:
        self.prepare([(level, genes)])
        if not (code := self._objects[level, genes]):
            return REFUSED
        if code not in self.behaviours:
            run = self._emulated if self.platform.emulator else self._native
            self.behaviours[code] = run(code, seconds)
        return self.behaviours[code]

    def _compile(self, level: str, genes: tuple) -> int:
        signal.alarm(LIMIT_S)
        with Context(self.llvm) as context:
            module = context.parse(self._modules[level])
            lowers = any(module.has_attribute(f, "alwaysinline") for f in module.definitions())
            application = Application(spelt_out(genes, module), self.toolchain.major, lowers)
            apply_stem(module, application)
            apply_tails(module, application)
            module.verify()
            self.llvm.set_options(application.recipe.codegen_options)
            return os.write(1, f"{emit_object(module).hex()}\n".encode())

    def _native(self, code: bytes, seconds: float) -> str:
        def run() -> int:
            os.chdir(self.folder)
            with loaded_main(self.llvm, code) as main:
                os.write(1, b"+")
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
                status = ctypes.cast(main, MAIN)(1, (ctypes.c_char_p * 2)(b"program"))
                ctypes.CDLL(None).fflush(None)
                os._exit(status & 255)

        status, printed = forked(run)
        return f"{status} {printed[1:].decode(errors='replace').strip()}" if printed else REFUSED

    def _emulated(self, code: bytes, seconds: float) -> str:
        (self.folder / "a.o").write_bytes(code)
        lld = self.platform.lld_command(self.toolchain, "a.o", self.folder)
        link = [*lld, "--threads=1", "-o", "a.out"]
        if subprocess.run(link, cwd=self.folder, capture_output=True).returncode:
            return REFUSED
        return self.platform.behaviour(self.folder / "a.out", seconds)


@functools.cache
def pool(name: str, major: int, triple: str) -> tuple[str, list, tuple]:
    """For an objective: its level, its sequences, and the genes that refinement may add."""
    objective = objectives.find(name)
    allowed = catalogue.usable(objective.aim, major, "stable")
    sequences = usual_coreset(objective, triple, major).bare_sequences
    return LEVELS[name], catalogue.restrict(sequences, allowed), allowed


def decisions(major: int, triple: str, rng: random.Random) -> tuple[str, tuple]:
    """A recipe such as the stages on tables, inlining, options and tails make."""
    level, sequences, allowed = pool("size", major, triple)
    refining = catalogue.refining(major, "stable", triple)
    options = [gene for gene in refining if catalogue.genes()[gene].kind == "codegen"]
    strategy = Strategy(
        objective=objectives.find("size"),
        major=major,
        coreset=sequences,
        allowed=allowed,
        standard=catalogue.OZ,
        refinements=frozenset(),
        refining=refining,
        guide=usual_coreset(objectives.find("size"), triple, major).guide,
    )
    motifs = [rng.choice(strategy.seed_tails), *rng.sample(strategy.tail_motifs, rng.randint(0, 3))]
    tail = catalogue.normal(itertools.chain(*rng.sample(motifs, len(motifs))))
    genes = catalogue.normal((*rng.choice(sequences), *rng.sample(options, 3)))
    return level, (
        *genes,
        "tables:narrow",
        f"inlining:{rng.getrandbits(16)}",
        *(f"tail:{gene}" for gene in tail),
    )


def recipes(major: int, triple: str, rng: random.Random, count: int) -> list[tuple[str, tuple]]:
    """With no `triple`, each is only a sequence."""
    chosen = {}
    while len(chosen) < count:
        if triple and len(chosen) % 3 == 2:
            chosen[decisions(major, triple, rng)] = None
            continue
        level, sequences, allowed = pool(rng.choice(list(LEVELS)), major, triple)
        genes = list(rng.choice(sequences))
        for _ in range(rng.randint(1, 4) * bool(len(chosen) % 3)):
            genes.insert(rng.choice((len(genes), rng.randint(0, len(genes)))), rng.choice(allowed))
        chosen[level, catalogue.normal(genes)] = None
    return list(chosen)


def reduced(genes: tuple, is_wrong) -> tuple:
    for at in reversed(range(len(genes))):
        if is_wrong(shorter := genes[:at] + genes[at + 1 :]):
            genes = shorter
    return genes


def cpp_behaviour(toolchain, folder: Path, level: str, genes: tuple) -> str:
    """With stock tools, since exceptions need a real link."""
    route = routes.of_file(Compilation(str(CPP), (level, "-std=c++20")), toolchain)
    try:
        for command in route.plan(Recipe(genes), True, f"{folder}/a.o", ".o", FREE):
            run_tool(command)
    except CommandFailed:
        return REFUSED
    measure([route.compiler, "--driver-mode=g++", "a.o"], folder)
    return PLATFORMS["x86-64"].behaviour(folder / "a.out", CANDIDATE_S)


def compare(behaviour, expected: str, tried: list[tuple[str, tuple]]) -> dict:
    counts, mismatches = Counter(programs=1), []
    for level, genes in tried:
        found = behaviour(level, genes)
        counts["refused" if found == REFUSED else "pairs"] += 1
        if found not in (expected, REFUSED):
            is_wrong = lambda g, at=level: behaviour(at, g) not in (expected, REFUSED)  # noqa: E731
            mismatches.append(f"{level} {' '.join(reduced(genes, is_wrong))}")
    return {"counts": counts, "mismatches": sorted(set(mismatches))}


def report(case: journal.Case, result: dict) -> Counter:
    """Print the mismatches of a result of `compare`, and give its counts with theirs."""
    for mismatch in result["mismatches"]:
        print("mismatch:", *case, mismatch, file=sys.stderr, flush=True)
    return Counter(result["counts"], wrong=len(result["mismatches"]))


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    release, target, name = case
    toolchain = toolchain_of(release)[0]
    triple, rng = (
        "" if name.startswith("c++") else PLATFORMS[target].triple,
        random.Random(f"{options.seed} {case}"),
    )
    tried = recipes(toolchain.major, triple, rng, options.recipes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if name.startswith("c++"):
            return compare(functools.partial(cpp_behaviour, toolchain, folder), CPP_OUTPUT, tried)
        source, flags = specimens.write(name, folder, options.gcc_tests)
        file = Compilation(str(source), (*flags, *PLATFORMS[target].flags))
        bench = Bench(release, target, file, folder)
        try:
            standard = [(f"-{level}", (f"default<{level}>",)) for level in ("Oz", "O3")]
            bench.prepare([("-O2", ()), *standard])
            expected = bench.behaviour("-O2", (), REFERENCE_S)
            # Some never end, and some of GCC's need what clang does not do.
            is_fit = expected.startswith("0 ") and all(
                bench.behaviour(*recipe) == expected for recipe in standard
            )
        except InputError:
            is_fit = False
        if not is_fit:
            return {"counts": {"unfit": 1}, "mismatches": []}
        bench.prepare(tried)
        result = compare(bench.behaviour, expected, tried)
        result["counts"]["objects"] = len(bench.behaviours)
        return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18", help="one release")
    parser.add_argument("--targets", default=",".join(PLATFORMS))
    parser.add_argument("--csmith", type=int, default=120, help="programs")
    parser.add_argument("--loops", type=int, default=120, help="programs")
    parser.add_argument("--tables", type=int, default=0, help="programs that read constant tables")
    parser.add_argument("--gcc-tests", type=Path, help="the folder gcc.c-torture/execute")
    parser.add_argument("--cpp", type=int, default=1, help="turns of the C++ program, on x86-64")
    parser.add_argument("--recipes", type=int, default=66, help="for each program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    counts = {
        "csmith": options.csmith,
        "loops": options.loops,
        "tables": options.tables,
        "gcc": sys.maxsize,
    }
    names = [n for k, count in counts.items() for n in specimens.names(k, count, options.gcc_tests)]
    targets = itertools.cycle(options.targets.split(","))
    cases = [(options.llvm, target, name) for target, name in zip(targets, names, strict=False)]
    cases += [(options.llvm, "x86-64", f"c++:{turn}") for turn in range(options.cpp)]
    random.Random(0).shuffle(cases)
    totals = defaultdict(Counter)
    work = functools.partial(examine, options)
    for case, result in journal.results(work, cases, options.journal, options.jobs):
        totals[case[1]] += report(case, result)
    print_header("Target", "Programs", "Unfit", "Pairs", "Objects run", "Refused", "Mismatches")
    for target, total in sorted(totals.items()):
        print_row(
            target,
            *map(total.__getitem__, ("programs", "unfit", "pairs", "objects", "refused", "wrong")),
        )
    sys.exit(any(total["wrong"] for total in totals.values()))


if __name__ == "__main__":
    main()
