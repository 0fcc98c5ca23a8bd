"""What `grace advise` finds for the linked images, and whether plain clang gives the same bytes.

    python benchmarks/advice.py [--targets x86-64,cortex-m4] [--journal FILE]

The builds are those of linked.py without LTO, and need what that does.
"""

import argparse
import functools
import itertools
import os
import tempfile
from pathlib import Path

import journal
from linked import flash, prepare, project_words
from measuring import GRACE, gain, measure, print_header, print_row
from projects import C_PROJECTS

from grace.toolchain import discovery


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    target, name = case
    clang = discovery.select(options.llvm).tool("clang")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRACE_CACHE_DIR"], tree = scratch, Path(scratch, "tree")
        words = project_words(options, prepare(name, target, "no", tree, clang))
        best = measure([*GRACE, "advise", *words, "--json"], tree).records[-1]
        flags = {"CFLAGS": best["compile_flags"], "LDFLAGS": best["link_flags"]}
        variables = (f"{variable}={' '.join(values)}" for variable, values in flags.items())
        measure(["make", "-B", "-f", "linked.mk", f"CC={clang}", *variables], tree)
        return best | {"plain": flash(tree)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--targets", default="x86-64,cortex-m4")
    parser.add_argument("--only", default=C_PROJECTS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="projects at once")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    cases = list(itertools.product(options.targets.split(","), options.only.split(",")))
    work = functools.partial(examine, options)
    print_header("Target", "Project", "Untuned", "Advised", "Gain", "By plain clang", "On top")
    for case, best in journal.results(work, cases, options.journal, options.jobs):
        sizes = (best["baseline"], best["tuned"])
        on_top = gain(best["tuned"], best["with_launcher"] or best["tuned"])
        print_row(*case, *sizes, gain(*sizes), best["plain"], on_top)


if __name__ == "__main__":
    main()
