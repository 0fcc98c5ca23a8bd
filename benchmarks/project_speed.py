"""Real speed of zlib, bzip2 and Lua after `grace project --objective runtime`, and after PGO.

    python benchmarks/project_speed.py [--budget 300] [--llvm 19]

Profile-guided optimisation needs a clang with its profile runtime, such as Debian's clang-19 with
libclang-rt-19-dev. Both are trained and timed on the same workload. Run it on an idle machine.
"""

import argparse
import functools
import itertools
import random
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from linked import HOSTED
from measuring import measure, print_header, print_row
from projects import PROJECTS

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
WORKLOADS = {
    "zlib": "{app} -6 < text | {app} -d | cksum",
    "bzip2": "{app} -z < text | {app} -d | cksum",
    "Lua": f"{{app}} {Path(__file__).parent.absolute() / 'workload.lua'}",
}


def write_text(path: Path) -> None:
    """Half a megabyte of words, some of them much commoner than others."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfwyp", k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    path.write_text(" ".join(rng.choices(words, weights, k=75_000)))


def builds(name: str, toolchain, budget: float) -> str:
    """Leave the programs `plain`, `guide` and `tuned` in the current folder."""
    extra, flags, _ = HOSTED[name]
    sources = measure(["sh", "-c", f"echo {PROJECTS[name].portable} {extra}"]).output.strip()
    Path("speed.mk").write_text(MAKEFILE.format(sources=sources, flags=flags))
    make = ["make", "-B", "-j2", "-f", "speed.mk", f"CC={toolchain.tool('clang')}"]
    workload = WORKLOADS[name].format(app="./app")
    measure([*make, "EXTRA=-fprofile-generate=profile"])
    measure(["sh", "-c", workload])
    measure([toolchain.tool("llvm-profdata"), "merge", "profile", "-o", "app.profdata"])
    measure([*make, "EXTRA=-fprofile-use=app.profdata"])
    shutil.copy("app", "guide")
    measure(make)
    shutil.copy("app", "plain")
    result = tune_project(
        'make -j2 -f speed.mk CC="$CC"',
        clean="rm -f *.o test/*.o",
        check=HOSTED[name][2] if name != "Lua" else None,
        run=workload,
        objective="runtime",
        budget=budget,
        llvm=toolchain.prefix,
    )
    measure(["sh", "-c", HOSTED[name][2]])
    shutil.copy("app", "tuned")
    return ", ".join(f"{u.input} ({u.evaluations})" for u in result.units if u.evaluations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="19")
    parser.add_argument("--only", default=",".join(WORKLOADS))
    parser.add_argument("--budget", default="300", help="seconds; or a list, one for each project")
    options = parser.parse_args()
    toolchain = discovery.select(options.llvm)
    budgets = itertools.cycle(map(float, options.budget.split(",")))
    print_header("Project", "GRACE", "Profile-guided", "Hot units (candidates)")
    for name, budget in zip(options.only.split(","), budgets, strict=False):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            project = PROJECTS[name]
            shutil.copytree(
                fetch(project.package, Path()) / project.folder, ".", dirs_exist_ok=True
            )
            write_text(Path("text"))
            hot = builds(name, toolchain, budget)
            lines = (WORKLOADS[name].format(app=f"./{app}") for app in ("plain", "tuned", "guide"))
            plain, *others = (functools.partial(run_shell, line, None) for line in lines)
            clock = Clock(plain, output_varies=False)
            speeds = (clock.compare(other, clock.long_enough()) for other in others)
            print_row(name, *(f"{s.ratio:.3f} ({s.low:.3f} to {s.high:.3f})" for s in speeds), hot)


if __name__ == "__main__":
    main()
