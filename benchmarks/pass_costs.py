"""Measures each pass's time against default<Oz>, and writes it into the catalogue.

    python benchmarks/pass_costs.py SLICES_DIR

Training reads these figures, so changing them changes what a seed trains.
"""

import random
import re
import sys
import time
from pathlib import Path

from grace.core import catalogue, pipeline
from grace.corpus.index import read_index, read_module
from grace.llvm.door import Library
from grace.llvm.machine import run_passes
from grace.llvm.module import Context
from grace.toolchain import discovery

MODULES = 100
# Most passes run on IR that has had its first clean-up.
WARM_UP = "function(sroa,early-cse,simplifycfg)"


def main(corpus: Path) -> None:
    toolchain = discovery.select("19")
    llvm = Library(str(toolchain.library))
    passes = catalogue.usable(None, toolchain.major, "unsound")
    pipelines = {name: pipeline.pipeline_text((name,), toolchain.major) for name in passes}
    pipelines[""] = pipeline.NOTHING
    seconds = dict.fromkeys(pipelines, 0.0)
    modules = [module for module in read_index(corpus).modules if not module.validation]
    for entry in random.Random(0).sample(modules, MODULES):
        with Context(llvm) as context:
            module = context.parse(read_module(corpus, entry).data)
            run_passes(module, WARM_UP)
            for name, text in pipelines.items():
                with module.clone() as copy:
                    start = time.process_time()
                    run_passes(copy, text)
                    seconds[name] += time.process_time() - start
    idle = seconds.pop("")
    path = Path(catalogue.__file__).with_suffix(".toml")
    table = path.read_text()
    for name, spent in seconds.items():
        cost = max(1, round(1000 * (spent - idle) / (seconds["default<Oz>"] - idle)))
        table = re.sub(
            rf'^("{re.escape(name)}" = {{ cost = )\d+', rf"\g<1>{cost}", table, flags=re.M
        )
    path.write_text(table)
    print(f"default<Oz> takes {1000 * seconds['default<Oz>'] / MODULES:.1f} ms a module")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
