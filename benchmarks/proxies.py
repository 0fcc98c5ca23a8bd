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

from grace import config
from grace.api.session import open_engine
from grace.core.recipe import Recipe
from grace.core.trial import Trial
from grace.coreset import shipped
from grace.corpus.index import read_index
from grace.toolchain import discovery
from grace.toolchain.clang import Unit
from grace.toolchain.route import Route
from grace.tuning.shipping import Shipper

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
    sequences = [e.genes for n in ("speed", "cycles") for e in shipped.find(n).sequences[:8]]
    rows = []
    print_header("Program", *PROXIES.values())
    with open_engine(config.load({"jobs": 1, "no_cache": True}), toolchain) as engine:
        for module in (m for m in read_index(options.corpus).modules if m.validation):
            with tempfile.TemporaryDirectory() as scratch:
                route = Route(toolchain, Unit(str(options.corpus / module.path), ("-O3",)))
                shipper = Shipper(engine, route, "runtime", module.path, Path(scratch))
                Path(scratch, "repeat.c").write_text(REPEATER)
                real = []
                for genes in sequences:
                    built = shipper.file(Recipe(genes), ".o")
                    measure([route.clang, built, "repeat.c", "-Wl,--wrap=main"], Path(scratch))
                    real.append(min(measure([f"{scratch}/a.out"]).wall_s for _ in range(3)))
            trials = [Trial(shipper.program, genes) for genes in sequences]
            costs = ([o.cost for o in engine.evaluator(p).measure(trials)] for p in PROXIES)
            rows.append([float(spearmanr(real, cost).statistic) for cost in costs])
            print_row(Path(module.path).stem, *rows[-1])
    print_row("Mean", *map(statistics.fmean, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
