"""Compares coresets on the held-out modules of a corpus, as training measures a gain.

    python benchmarks/coresets.py CORPUS_DIR size-thumb mine.json [--work-dir run/]

Each coreset after the first also gets a row with its lead over the first, and the standard error of
that lead. "Cost" is the time of all its passes, in runs of default<Oz>.
"""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measuring import mean_and_error, print_header, print_row
from splits import held_out_board

from grace import config
from grace.core import catalogue
from grace.coreset import shipped
from grace.coreset.format import Coreset
from grace.engine.opening import open_engine, select_toolchain
from grace.training.scoreboard import Scoreboard

COUNTS = (1, 3, 6)
COLUMNS = [*(name for n in COUNTS for name in (f"First {n}", f"`--pick {n}`")), "All"]


def gains(coreset: Coreset, board: Scoreboard, features: Sequence[Sequence[int]]) -> np.ndarray:
    """A row for each of the columns, with the gain on each module."""
    sequences, picker = coreset.bare_sequences, coreset.picker
    table = np.fmax(board.gains(sequences, board.everyone), 0)
    rows = []
    for own, counts in zip(table.T, features, strict=True):
        picked = own[picker.pick(counts, max(COUNTS), len(own))] if picker else own
        rows.append([*(some[:n].max() for n in COUNTS for some in (own, picked)), own.max()])
    return np.array(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("coresets", nargs="+", help="names or files, all for one objective")
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--count-debug", action="store_true", help="as `grace train` takes it")
    parser.add_argument("--work-dir", type=Path, help="that of a training, to reuse its trials")
    options = parser.parse_args()
    coresets = {name: shipped.find(name) for name in options.coresets}
    objective = coresets[options.coresets[0]].objective
    settings = config.load({"llvm": options.llvm})
    toolchain = select_toolchain(settings, (), only_reads=True)
    with open_engine(settings, toolchain, options.work_dir) as engine:
        board = held_out_board(engine, options.corpus, objective, counts_debug=options.count_debug)
        features = engine.features(board.programs)
        tables = {name: gains(coreset, board, features) for name, coreset in coresets.items()}
    print_header("Coreset", "Modules", *COLUMNS, "Cost")
    for name, table in tables.items():
        cost = sum(map(catalogue.cost, coresets[name].bare_sequences))
        print_row(name, len(board.programs), *map(statistics.fmean, table), cost)
        if name != options.coresets[0]:
            leads = (mean_and_error(list(row)) for row in table - tables[options.coresets[0]])
            print_row("Its lead", "", *(f"{mean:.2f} ± {error:.2f}" for mean, error in leads), "")


if __name__ == "__main__":
    main()
