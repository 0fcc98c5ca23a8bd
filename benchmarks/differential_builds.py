"""Builds programs as users do, through `grace cc` and `grace project`, and runs what ships.

    python benchmarks/differential_builds.py --gcc-tests gcc.c-torture/execute --journal run.jsonl

It needs what differential.py does. Each program must behave as clang's own build of it does. The
programs take turns at the targets and at the ways to build. GCC's are too small to gain, so they
get ballast, and the recipe that shrinks that runs on all of the program.

--ways chooses the ways for the generated programs. `project-gnu` needs an --llvm with LLVMgold.so.
"""

import argparse
import functools
import itertools
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import journal
import specimens
from measuring import GRACE, print_header, print_row
from platforms import MAIN_TARGETS, PLATFORMS

from grace import objectives
from grace.stages.preparing import usual_coreset
from grace.toolchain import discovery

BALLAST = Path(__file__).parent.parent.absolute() / "tests" / "cases" / "ballast.h"


class Way(NamedTuple):
    """A way to build. One that `merges` modules gets a second specimen with like local names."""

    flags: tuple[str, ...]
    refinements: str = "functions"
    merges: bool = False
    links_by_gnu: bool = False


# Only a project can tune a link.
WAYS = {
    "cc": Way(("-Oz",)),
    "cc-Os": Way(("-Os", "-g"), "none"),
    "cc-refined": Way(("-Oz",), "all"),
    "project": Way(("-Oz", "-ffunction-sections", "-fdata-sections")),
    "project-lto": Way(("-Oz", "-flto")),
    "project-thin": Way(("-Oz", "-flto=thin"), merges=True),
    "project-gnu": Way(("-Oz", "-flto"), merges=True, links_by_gnu=True),
}
GCC_TURNS = ("cc", "cc-Os") * 19 + ("cc-refined", "project", "project-lto")
OTHER_TURNS = "cc,project-lto,cc-Os,cc-refined,cc,project,cc-Os"
SEQUENCES, REFINING_S = 4, "3"
REFERENCE_S, TUNED_S = 1, 30


def succeeds(words: list, folder: Path, **variables: str) -> bool:
    environment = {**os.environ, **variables}
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True)
    return done.returncode == 0


def write_coreset(path: Path, target: str, rng: random.Random) -> None:
    """A few of the shipped sequences, so that all of them come to ship, and not just the best."""
    entries = usual_coreset(objectives.find("size"), PLATFORMS[target].triple, None).sequences
    chosen = [{"genes": entry.genes} for entry in rng.sample(entries, SEQUENCES)]
    path.write_text(json.dumps({"format": 1, "sequences": chosen}))


def examine(options: argparse.Namespace, shared: Path, case: journal.Case) -> dict:
    release, target, way, name = case
    clang, platform = discovery.select(release).tool("clang"), PLATFORMS[target]
    with tempfile.TemporaryDirectory() as scratch:
        folder, rng = Path(scratch), random.Random(f"{options.seed} {case}")
        source, flags = specimens.write(name, folder, options.gcc_tests)
        flags = [*platform.flags, *flags, *WAYS[way].flags]
        flags += ["-include", str(BALLAST)] * name.startswith("gcc:")
        sources = specimens.with_a_partner(source, rng) if WAYS[way].merges else [source]
        objects = [f"{number}.o" for number in range(len(sources))]
        linking = platform.link_words(clang, shared / target, WAYS[way].links_by_gnu)
        steps = (
            *([*flags, "-c", str(s), "-o", o] for s, o in zip(sources, objects, strict=True)),
            [*flags, *objects, *linking, "-o", "app"],
        )
        image = folder / "app"
        is_built = all(succeeds([clang, *step], folder) for step in steps)
        expected = platform.behaviour(image, REFERENCE_S) if is_built else ""
        # One that prints its own addresses does not even agree with itself.
        if not expected.startswith("0 ") or platform.behaviour(image, TUNED_S) != expected:
            return {"outcome": "unfit"}
        plain = image.read_bytes()
        image.unlink()
        write_coreset(folder / "coreset.json", target, rng)
        settings = {
            "GRACE_CORESET": str(folder / "coreset.json"),
            "GRACE_REFINE": WAYS[way].refinements,
            "GRACE_CACHE_DIR": str(shared),
            "GRACE_NO_CACHE": "1",
            "GRACE_JOBS": "1",
            "GRACE_SEED": str(rng.getrandbits(16)),
            "GRACE_LOCK": str(folder / "grace.lock") if "project" in way else "",
            "GRACE_BUDGET": REFINING_S if way == "cc-refined" else "",
        }
        if "project" in way:
            build = " && ".join(f"$CC {shlex.join(step)}" for step in steps)
            commands = [[*GRACE, "project", "--llvm", release, "--build", build]]
        else:
            commands = [[*GRACE, "cc", clang, *steps[0]], [clang, *steps[1]]]
        is_built = all(succeeds(command, folder, **settings) for command in commands)
        found = platform.behaviour(image, TUNED_S) if is_built else "the build fails"
        if found != expected:
            return {"outcome": "wrong", "found": found[:200]}
        return {"outcome": "untuned" if image.read_bytes() == plain else "tuned"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18", help="one release")
    parser.add_argument("--targets", default=MAIN_TARGETS)
    parser.add_argument("--ways", default=OTHER_TURNS, help=f"in turn, of {', '.join(WAYS)}")
    parser.add_argument("--large", type=int, default=42, help="larger Csmith programs")
    parser.add_argument("--loops", type=int, default=84, help="programs")
    parser.add_argument("--tables", type=int, default=0, help="programs that read constant tables")
    parser.add_argument("--gcc-tests", type=Path, help="the folder gcc.c-torture/execute")
    parser.add_argument("--rounds", type=int, default=2, help="targets for each of GCC's programs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    targets = options.targets.split(",")
    made = [
        *specimens.names("large", options.large, None),
        *specimens.names("loops", options.loops, None),
        *specimens.names("tables", options.tables, None),
    ]
    turns = zip(itertools.cycle(targets), itertools.cycle(options.ways.split(",")), made)
    cases = [(options.llvm, *turn) for turn in turns]
    ways = itertools.cycle(GCC_TURNS)
    for number, name in enumerate(specimens.names("gcc", sys.maxsize, options.gcc_tests)):
        # differential.py gives it the target that this leaves out.
        chosen = {targets[(number + turn + 1) % len(targets)] for turn in range(options.rounds)}
        cases += [(options.llvm, target, next(ways), name) for target in sorted(chosen)]
    random.Random(0).shuffle(cases)
    totals = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as shared:
        clang = discovery.select(options.llvm).tool("clang")
        for target in targets:  # once, before several processes could each try
            Path(shared, target).mkdir()
            PLATFORMS[target].link_words(clang, Path(shared, target))
        work = functools.partial(examine, options, Path(shared))
        for case, result in journal.results(work, cases, options.journal, options.jobs):
            totals[case[1:3]][result["outcome"]] += 1
            if result["outcome"] == "wrong":
                print("mismatch:", *case, result["found"], file=sys.stderr, flush=True)
    print_header("Target", "Way", "Unfit", "Clang's own shipped", "Tuned", "Mismatches")
    for key, total in sorted(totals.items()):
        print_row(*key, *(total[outcome] for outcome in ("unfit", "untuned", "tuned", "wrong")))
    sys.exit(any(total["wrong"] for total in totals.values()))


if __name__ == "__main__":
    main()
