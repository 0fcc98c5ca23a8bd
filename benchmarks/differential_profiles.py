"""Builds generated programs for speed, on top of their own profiles, and compares what they do.

    python benchmarks/differential_profiles.py [--large 150] [--loops 150] [--journal run.jsonl]

It needs Debian's csmith and libcsmith-dev. Each program is built with its profile and the options
that come with one, and then with recipes: a shipped sequence, further options, and a tail on every
function. All are built by stock tools, and must behave as the -O3 build does.
"""

import argparse
import functools
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import journal
import specimens
from measuring import measure, print_header, print_row
from platforms import PLATFORMS

from grace import routes
from grace.building.builder import Builder, Executor
from grace.building.coverage import coverage_of
from grace.core import catalogue
from grace.core.compilation import Compilation
from grace.core.errors import CommandFailed
from grace.core.recipe import Recipe
from grace.core.trial import Stop
from grace.coreset import shipped
from grace.routes.profile import reading_flags, writing_flags
from grace.toolchain import discovery
from grace.toolchain.probe import profile_options, usable_genes

HOST = PLATFORMS["x86-64"]
RECIPES, OPTIONS, TAIL = 4, 4, 5
REFERENCE_S, TUNED_S, BUILD_S = 1, 30, 60


def recipe_for(functions: list[str], allowed: list[str], rng: random.Random) -> Recipe:
    known = catalogue.genes()
    [sequence] = catalogue.restrict([rng.choice(shipped.find("speed").sequences).genes], allowed)
    options = rng.sample([gene for gene in allowed if known[gene].is_option], OPTIONS)
    steps = [gene for gene in allowed if known[gene].suits_a_tail]
    tails = {name: catalogue.normal(rng.sample(steps, TAIL)) for name in functions}
    recipe = Recipe(()).with_genes((*sequence, *options)).with_one_pipeline()
    return recipe.with_tails(tails) if rng.random() < 0.5 else recipe


def examine(seed: int, case: journal.Case) -> dict:
    release, name = case
    toolchain, rng = discovery.select(release), random.Random(f"{seed} {case}")
    clang = toolchain.tool("clang")
    usable = usable_genes(toolchain, "speed", "stable", profiled=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source, flags = specimens.write(name, folder, None)
        flags, profile = ("-O3", *flags), str(folder / "merged.profdata")

        def behaviour(*words: object, limit_s: float = TUNED_S) -> str:
            measure([clang, *words, *HOST.libraries, "-o", "app"], folder)
            return HOST.behaviour(folder / "app", limit_s)

        if not (expected := behaviour(*flags, source, limit_s=REFERENCE_S)).startswith("0 "):
            return {"unfit": 1}
        behaviour(*flags, *writing_flags(str(folder / "raw"))[0], source)
        measure([toolchain.tool("llvm-profdata"), "merge", folder / "raw", "-o", profile])
        options = profile_options(toolchain)
        compilation = Compilation(str(source), (*flags, *reading_flags(profile, options)))
        route = routes.of_file(compilation, toolchain)
        builder = Builder(route, folder, route.read_module(Executor(route), scratch), False)
        builder.mandate = route.intent(Executor(route)).mandate
        allowed, functions = [*filter(builder.mandate.permits, usable)], [*coverage_of(route).work]
        counts, wrong = Counter(programs=1), []
        for recipe in (None, *(recipe_for(functions, allowed, rng) for _ in range(RECIPES))):
            try:
                built = builder.file(recipe, ".o", Stop(time.monotonic() + BUILD_S))
            except CommandFailed:
                counts["refused"] += 1
                continue
            counts["builds"] += 1
            wrong += [repr(recipe)] * (behaviour(built) != expected)
        return {**counts, "wrong": wrong}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18", help="releases, with commas between them")
    parser.add_argument("--large", type=int, default=150, help="Csmith programs")
    parser.add_argument("--loops", type=int, default=150, help="programs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    names = [
        n for kind in ("large", "loops") for n in specimens.names(kind, vars(options)[kind], None)
    ]
    cases = [(release, name) for name in names for release in options.llvm.split(",")]
    random.Random(0).shuffle(cases)
    total, work = Counter(), functools.partial(examine, options.seed)
    for case, result in journal.results(work, cases, options.journal, options.jobs):
        wrong = result.get("wrong", [])
        total.update({**result, "wrong": len(wrong)})
        for recipe in wrong:
            print("mismatch:", *case, recipe, file=sys.stderr, flush=True)
    print_header("Programs", "Unfit", "Builds that ran", "Failed to build", "Mismatches")
    print_row(*(total[key] for key in ("programs", "unfit", "builds", "refused", "wrong")))
    sys.exit(bool(total["wrong"]))


if __name__ == "__main__":
    main()
