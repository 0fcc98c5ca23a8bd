"""How well each cheap measure ranks sequences by their real time, on the held-out timed programs.

    python benchmarks/proxies.py timed/

The folder is what `grace corpus build corpus/timed/programs.json` wrote. Real time is that of the
program as clang builds it, called 20 times in a process of its own. Run it on an idle machine.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from measuring import measure, print_header, print_row
from scipy.stats import spearmanr

from grace import config, objectives, routes
from grace.building.unit import Terms, Unit
from grace.core.compilation import Compilation
from grace.core.recipe import Recipe
from grace.core.trial import Trial
from grace.coreset import shipped
from grace.corpus.index import read_index
from grace.engine.opening import open_engine
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain import discovery

PROXIES = {"runtime": "Timed in the worker", "cycles": "llvm-mca", "instcount": "Instructions"}
REPEATER = """int __real_main(void);
int __wrap_main(void) { for (int i = 0; i < 20; i++) __real_main(); return 0; }"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--llvm", default="18")
    options = parser.parse_args()
    toolchain = discovery.select(options.llvm)
    # Half are bred for speed and half for cycles, so that neither measure plays only at home.
    sequences = [s for name in ("speed", "cycles") for s in shipped.find(name).bare_sequences[:8]]
    rows = []
    print_header("Program", *PROXIES.values())
    with open_engine(config.load({"jobs": 1, "no_cache": True}), toolchain) as engine:
        for module in (m for m in read_index(options.corpus).modules if m.validation):
            with tempfile.TemporaryDirectory() as scratch:
                route = routes.of_file(
                    Compilation(str(options.corpus / module.path), ("-O3",)), toolchain
                )
                runtime = objectives.find("runtime")
                unit = Unit.load(engine, route, runtime, module.path, Path(scratch), Terms())
                Path(scratch, "repeat.c").write_text(REPEATER)
                real = []
                for genes in sequences:
                    built = unit.builder.file(Recipe(genes), ".o")
                    measure([route.compiler, built, "repeat.c", "-Wl,--wrap=main"], Path(scratch))
                    real.append(min(measure([f"{scratch}/a.out"]).wall_s for _ in range(3)))
            trials = [Trial(unit.program, genes) for genes in sequences]
            costs = ([o.cost for o in WorkerEvaluator(engine, p).measure(trials)] for p in PROXIES)
            rows.append([float(spearmanr(real, cost).statistic) for cost in costs])
            print_row(Path(module.path).stem, *rows[-1])
    print_row("Mean", *map(statistics.fmean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
