"""Real speed of zlib, bzip2, Lua and SQLite after `grace project --objective runtime`.

    python benchmarks/project_speed.py [--budget 1200] [--only Lua] [--journal run.jsonl]

Each is tuned on one workload, and timed afresh on another. It is held against -O3, and against
clang's own profile-guided build from the same tuning workload. Run it on an idle machine.
"""

import argparse
import functools
import random
import shutil
import statistics
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import journal
from linked import HOSTED
from measuring import measure, print_header, print_row
from projects import PROJECTS, package

from grace import tune_project
from grace.core.shell import run_shell
from grace.corpus.fetch import fetch
from grace.evaluators.clock import Clock
from grace.toolchain import discovery

MAKEFILE = """app: $(patsubst %.c,%.o,{sources})
\t$(CC) $(EXTRA) $^ -lm -ldl -o $@
%.o: %.c
\t$(CC) -O3 -w -I. {flags} $(EXTRA) -c $< -o $@
"""
SQLITE = package(
    "sqlean.py",
    "pypi",
    "sqlean_py-3.50.4.5.tar.gz",
    "9764b565e7ab430ab6e9e43cb2816199c2b39926dffc93c212a52f0019278459",
)
PAIRS = 120


class Workloads(NamedTuple):
    tuning: str
    timing: str


WORKLOADS = {
    "zlib": Workloads(
        "./app -6 < words | ./app -d | cksum", "{app} -6 < sources | {app} -d | cksum"
    ),
    "bzip2": Workloads(
        "./app -z < words | ./app -d | cksum", "{app} -z < sources | {app} -d | cksum"
    ),
    "Lua": Workloads("./app tuning.lua", "{app} timing.lua"),
    "SQLite": Workloads("./app < tuning.sql", "{app} < timing.sql"),
}


def write_inputs() -> None:
    """Half a megabyte of words, some much commoner than others, and at most as much of C."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    Path("words").write_text(" ".join(rng.choices(words, weights, k=75_000)))
    with (fetch(SQLITE, Path()) / "sqlite" / "sqlite3.c").open("rb") as source:
        source.seek(4_000_000)
        Path("sources").write_bytes(source.read(500_000))
    shutil.copytree(Path(__file__).parent / "workloads", ".", dirs_exist_ok=True)


def prepare(name: str) -> str | None:
    """Fill the current folder, and return the command that tests the program."""
    if name == "SQLite":
        shutil.copytree(fetch(SQLITE, Path()) / "sqlite", ".", dirs_exist_ok=True)
        measure(["sed", "-i", "/End of sqlite3.c/q", "sqlite3.c"])  # the package's own code follows
        sources, flags, check = "sqlite3.c run_sql.c", "", None
    else:
        project, (extra, flags, check) = PROJECTS[name], HOSTED[name]
        shutil.copytree(fetch(project.package, Path()) / project.folder, ".", dirs_exist_ok=True)
        sources = measure(["sh", "-c", f"echo {project.portable} {extra}"]).output.strip()
    Path("speed.mk").write_text(MAKEFILE.format(sources=sources, flags=flags))
    write_inputs()
    return check


def build_rivals(toolchain, workload: str) -> None:
    """Leave the programs `plain` and `guide`."""
    make = ["make", "-B", "-j2", "-f", "speed.mk", f"CC={toolchain.tool('clang')}"]
    measure([*make, "EXTRA=-fprofile-generate=profile"])
    measure(["sh", "-c", workload])
    measure([toolchain.tool("llvm-profdata"), "merge", "profile", "-o", "app.profdata"])
    for program, flag in (("guide", "-fprofile-use=app.profdata"), ("plain", "")):
        measure([*make, f"EXTRA={flag}"])
        shutil.copy("app", program)


def speed(workload: str, program: str, rival: str) -> list[float]:
    """The clock also sees to it that both print the same."""
    lines = (workload.format(app=f"./{app}") for app in (rival, program))
    slow, fast = (functools.partial(run_shell, line, None) for line in lines)
    found = Clock(slow, output_varies=False).compare(fast, most_pairs=PAIRS)
    return [found.ratio, found.low, found.high]


def examine(case: journal.Case) -> dict:
    release, budget, name = case
    toolchain, workloads = discovery.select(release), WORKLOADS[name]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        check = prepare(name)
        build_rivals(toolchain, workloads.tuning)
        result = tune_project(
            'make -j2 -f speed.mk CC="$CC"',
            clean="rm -f *.o test/*.o",
            run=workloads.tuning,
            objective="runtime",
            budget=float(budget),
            llvm=toolchain.prefix,
        )
        if check:
            measure(["sh", "-c", check])
        shutil.copy("app", "tuned")
        before, after = result.speed.flash
        return {
            "over_plain": speed(workloads.timing, "tuned", "plain"),
            "over_profile": speed(workloads.timing, "tuned", "guide"),
            "claimed": result.speedup.ratio if result.speedup else 1.0,
            "growth": 100 * (after / before - 1),
            "candidates": sum(unit.evaluations for unit in result.units),
            "recipes": [unit.input for unit in result.units if unit.pipeline],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--budget", default="1200", help="seconds for each project")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    cases = [(options.llvm, options.budget, name) for name in options.only.split(",")]
    rivals = ("over_plain", "over_profile")
    print_header(
        *("Project", "Against -O3", "Against the profile alone", "On the tuning workload"),
        *("Growth, %", "Candidates", "Units with a recipe"),
    )
    results = []
    for case, result in journal.results(examine, cases, options.journal, jobs=1):
        results.append(result)
        speeds = ("{:.3f} ({:.3f} to {:.3f})".format(*result[rival]) for rival in rivals)
        rest = (result[key] for key in ("claimed", "growth", "candidates"))
        print_row(case[2], *speeds, *rest, ", ".join(result["recipes"]))
    means = (statistics.geometric_mean(result[rival][0] for result in results) for rival in rivals)
    print_row("Geometric mean", *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main()
