"""Scores settings on the held-out packages of a corpus. All choices are made on these figures.

    python benchmarks/validation.py CORPUS_DIR [--random] -- '--top 10 --refine none' '--refine all'

Each setting is a string of `grace tune` options. Gains are means by kind of IR; only Oz carries
size attributes. A lead is over the first row. --random puts first the shipped coreset with its
genes shuffled among its sequences.
"""

import argparse
import random
import shlex
import statistics
import tempfile
from pathlib import Path

import msgspec
from measuring import GRACE, gain, mean_and_error, measure, print_header, print_row

from grace.coreset import shipped
from grace.coreset.format import Coreset, CoresetEntry, write_coreset
from grace.corpus.index import read_index


def shuffled(coreset: Coreset) -> Coreset:
    """Random sequences of the same genes and the same lengths."""
    genes = [gene for entry in coreset.sequences for gene in entry.genes]
    random.Random(0).shuffle(genes)
    entries = [CoresetEntry(tuple(genes.pop() for _ in entry.genes)) for entry in coreset.sequences]
    return msgspec.structs.replace(coreset, sequences=entries, training=None)


def score(corpus: Path, settings: dict[str, list[str]], sample: int, common: list[str]) -> None:
    held_out = [module for module in read_index(corpus).modules if module.validation]
    modules = random.Random(0).sample(held_out, min(sample, len(held_out)))
    kinds = sorted({module.kind for module in modules})
    print_header(
        "Setting", *kinds, "All", "Lead", "Standard error", "Trials a module", "CPU s a module"
    )
    first: list[float] = []
    for name, words in settings.items():
        paths = [corpus / module.path for module in modules]
        usage = measure([*GRACE, "tune", *paths, "--json", "--no-cache", *common, *words])
        gains = [gain(record["baseline"], record["tuned"]) for record in usage.records]
        by_kind = [
            statistics.fmean(g for g, m in zip(gains, modules, strict=True) if m.kind == kind)
            for kind in kinds
        ]
        trials = round(statistics.fmean(record["evaluations"] for record in usage.records))
        first = first or gains
        lead = mean_and_error([own - other for own, other in zip(gains, first, strict=True)])
        print_row(name, *by_kind, statistics.fmean(gains), *lead, trials, usage.cpu_s / len(gains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("settings", nargs="*")
    parser.add_argument("--objective", default="instcount")
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--sample", type=int, default=160)
    parser.add_argument("--random", action="store_true")
    options = parser.parse_intermixed_args()
    settings = {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.random:
            coreset, path = shuffled(shipped.find("instcount")), Path(scratch, "random.json")
            write_coreset(path, coreset)
            name = f"{len(coreset.sequences)} random sequences"
            settings[name] = ["--coreset", str(path), "--refine", "none"]
        settings |= {f"`{text.strip()}`": shlex.split(text) for text in options.settings}
        common = ["--objective", options.objective, "--llvm", options.llvm]
        score(options.corpus, settings, options.sample, common)


if __name__ == "__main__":
    main()
