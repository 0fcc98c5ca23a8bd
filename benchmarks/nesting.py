"""Whether it pays to search over how passes nest under their adaptors, on held-out modules.

    python benchmarks/nesting.py CORPUS_DIR [--sample 160] [--trials 60]

GRACE gives each loop pass and each call-graph pass an adaptor of its own. Nested passes share one,
and so all finish a loop, or a callee, before any starts on the next. Each search starts from the
module's best sequence in the `instcount` coreset, and has the same number of trials.
"""

import argparse
import itertools
import random
import statistics
from pathlib import Path

from measuring import gain, mean_and_error, print_header, print_row

from grace import config
from grace.core import catalogue, pipeline
from grace.core.outcome import Measured
from grace.core.queries import Measure
from grace.coreset import shipped
from grace.corpus.index import read_index
from grace.engine.opening import open_engine
from grace.search.genetic import Breeder
from grace.toolchain import discovery
from grace.training.programs import load_programs

# In a sequence, each turns one kind of sharing on or off for the passes after it.
LOOPS, CALLEES, FUNCTIONS = MARKS = ("share loops", "share callees", "part functions")
BROOD = 10


def adaptors(gene: catalogue.Gene, marks: set[str], enclosing: list[str]) -> list[tuple[str, bool]]:
    """From the outside in, each with whether it may be the one that is open already."""
    if gene.kind == "module":
        return []
    if gene.kind == "cgscc":
        return [("cgscc", CALLEES in marks)]
    outer = [("cgscc", True)] if CALLEES in marks and enclosing[:1] == ["cgscc"] else []
    # A pass that does not keep MemorySSA must not run under the adaptor that needs it.
    inner = [] if gene.kind == "function" else [(gene.kind, LOOPS in marks)]
    return [*outer, ("function", FUNCTIONS not in marks), *inner]


def spelt(sequence: catalogue.Genes, major: int) -> str:
    text, marks, enclosing = "", set(), []
    for name in sequence:
        if name in MARKS:
            marks ^= {name}
            continue
        gene = catalogue.genes()[name]
        wanted = adaptors(gene, marks, enclosing)
        pairs = zip(wanted, enclosing, strict=False)
        kept = sum(1 for _ in itertools.takewhile(lambda p: p[0] == (p[1], True), pairs))
        opened = "".join(f"{adaptor}(" for adaptor, _ in wanted[kept:])
        text += ")" * (len(enclosing) - kept) + "," * bool(text) + opened + gene.spelling(major)
        enclosing = [adaptor for adaptor, _ in wanted]
    return text + ")" * len(enclosing)


class Subject:
    def __init__(self, engine, program) -> None:
        self.engine, self.program = engine, program
        [self.baseline] = self.counts([catalogue.OZ])

    def text(self, sequence: catalogue.Genes) -> str:
        return spelt(sequence, self.engine.toolchain.major)

    def counts(self, sequences: list[catalogue.Genes]) -> list[float]:
        lowering = (pipeline.LOWERING,) * self.program.facts.needs_lowering
        queries = (Measure("instcount", (), (*lowering, self.text(s))) for s in sequences)
        outcomes = self.engine.ask([(self.program.source, query) for query in queries])
        return [o.cost if isinstance(o, Measured) else float("inf") for o in outcomes]

    def best(self, sequences: list[catalogue.Genes]) -> tuple[float, catalogue.Genes]:
        return min(zip(self.counts(sequences), sequences, strict=True), key=lambda pair: pair[0])

    def climb(self, start: catalogue.Genes, mutate, trials: int) -> float:
        """A child that spells a pipeline which was tried before takes no trial."""
        rng, seen = random.Random(0), {self.text(start)}
        count, best = self.best([start])
        for _ in range(trials // BROOD):
            drawn = (mutate(best, rng) for _ in range(20 * BROOD))
            new = {text: child for child in drawn if (text := self.text(child)) not in seen}
            brood = dict(itertools.islice(new.items(), BROOD))
            seen |= set(brood)
            count, best = self.best([*brood.values(), best])
        return count


def renested(parent: catalogue.Genes, rng: random.Random) -> catalogue.Genes:
    genes, mark = list(parent), rng.choices(MARKS, (2, 4, 1))[0]
    for _ in range(rng.randint(1, 2)):
        genes.insert(rng.randint(0, len(genes)), mark)
    return tuple(genes)


def gains(subject: Subject, coreset: list[catalogue.Genes], trials: int) -> dict[str, float]:
    mutate = Breeder([(gene,) for sequence in coreset for gene in sequence], tail_bias=0.3).mutate

    def either(parent: catalogue.Genes, rng: random.Random) -> catalogue.Genes:
        return rng.choice((mutate, renested))(parent, rng)

    count, start = subject.best(coreset)
    counts = {
        "The coreset": count,
        "The coreset, nested throughout": subject.best([(LOOPS, CALLEES, *s) for s in coreset])[0],
        "Then a search over passes": subject.climb(start, mutate, trials),
        "Then a search over nesting": subject.climb(start, renested, trials),
        "Then a search over both": subject.climb(start, either, trials),
    }
    return {name: max(0, gain(subject.baseline, count)) for name, count in counts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--sample", type=int, default=160)
    parser.add_argument("--trials", type=int, default=60)
    options = parser.parse_args()
    held_out = [module for module in read_index(options.corpus).modules if module.validation]
    if not held_out:
        parser.error(f"{options.corpus} has no held-out package")
    modules = random.Random(0).sample(held_out, min(options.sample, len(held_out)))
    coreset = list(shipped.find("instcount").bare_sequences)
    with open_engine(config.load({}), discovery.select(options.llvm)) as engine:
        programs = load_programs(engine, options.corpus, modules)
        rows = [gains(Subject(engine, program), coreset, options.trials) for program in programs]
    names = list(rows[0])
    print_header("Pipelines", "Gain", "Over the same without nesting", "Standard error")
    for name, flat in zip(names, (names[0], names[0], *[names[2]] * 3), strict=True):
        leads = [row[name] - row[flat] for row in rows]
        print_row(name, statistics.fmean(row[name] for row in rows), *mean_and_error(leads))


if __name__ == "__main__":
    main()
