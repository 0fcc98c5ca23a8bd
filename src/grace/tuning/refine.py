"""Refines the coreset's winner: the paper's prefix search and local search, and greedy tails."""

import random
from collections import Counter
from collections.abc import Sequence

from grace.core.catalogue import Genes, normal
from grace.core.pipeline import options_of
from grace.search.genetic import Breeder, evolve
from grace.tuning.ledger import Ledger

_TAIL_STEPS = 6
TAIL_MOTIFS = 40
_BROOD = 16
_POPULATION = 3
GENERATIONS = 5  # 80 mutants, as in the paper
WIDE_GENERATIONS = 10


def common_motifs(coreset: Sequence[Genes]) -> list[Genes]:
    """The coreset's genes and the ends of its sequences, the most used first."""
    counts: Counter[Genes] = Counter()
    for sequence in coreset:
        counts.update((gene,) for gene in dict.fromkeys(sequence))
        passes = tuple(gene for gene in sequence if gene[0] != "-")
        counts.update(passes[-length:] for length in (2, 4) if len(passes) > length)
    return [motif for motif, _ in counts.most_common()]


def search_prefixes(ledger: Ledger) -> None:
    for best in ledger.ranking()[:1]:
        codegen = options_of(best, "codegen")
        lengths = range(len(options_of(best, "opt")) + 1, len(best) - len(codegen))
        ledger.measure([best[:length] + codegen for length in lengths])


def grow_tail(ledger: Ledger, motifs: Sequence[Genes], steps: int = _TAIL_STEPS) -> None:
    """Append whatever helps most, while anything does. Each try reuses the work before it."""
    hopeful = list(motifs)
    for _ in range(steps if ledger.costs else 0):
        best = ledger.ranking()[0]
        grown = {motif: normal(best + motif) for motif in hopeful}
        ledger.measure(list(grown.values()))
        # What did not help at one step seldom helps at the next.
        cost = ledger.costs[best]
        hopeful = [motif for motif, s in grown.items() if ledger.costs.get(s, cost) < cost]
        if not hopeful:
            return


def search_locally(
    ledger: Ledger,
    rng: random.Random,
    motifs: Sequence[Genes] = (),
    generations: int = GENERATIONS,
    patience: int | None = None,
) -> None:
    """A small genetic search over the best sequences' own passes, and any further `motifs`."""
    seeds = ledger.ranking()[:_POPULATION]
    own = [(gene,) for gene in seeds[0]] if seeds else []
    if not own and not motifs:
        return

    def select(parents: Sequence[Genes], children: Sequence[Genes]) -> list[Genes]:
        ledger.measure(children)
        return [] if ledger.stopped else ledger.ranking()[:_POPULATION]

    breeder = Breeder([*own, *motifs], tail_bias=0.3)
    evolve(seeds, breeder, select, rng, generations=generations, brood=_BROOD, patience=patience)
