"""Genetic operators, and the loop that every genetic search here shares."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grace.core.catalogue import Genes, cost, normal

MAX_LENGTH = 100  # genes, as in the paper
_ATTEMPTS_PER_CHILD = 8


@dataclass(frozen=True)
class Breeder:
    """Makes children from `motifs`: single genes, or short runs that work together.

    An edit near the end shares most of its work with the parent, so `tail_bias` makes that share of
    edits fall on the last few passes. With `thrift`, a child whose own passes cost n times that
    much is kept one time in n.
    """

    motifs: Sequence[Genes]
    max_length: int = MAX_LENGTH
    crossover_rate: float = 0.2
    tail_bias: float = 0.0
    thrift: float | None = None

    def mutate(self, parent: Genes, rng: random.Random) -> Genes:
        genes = list(parent)
        start = max(0, len(genes) - 3) if rng.random() < self.tail_bias else 0
        at = rng.randint(start, len(genes))
        edit = rng.choices(("insert", "remove", "replace", "swap", "shuffle"), (9, 4, 3, 2, 1))[0]
        if edit == "insert" or at == len(genes):
            genes[at:at] = rng.choice(self.motifs)
        elif edit == "remove":
            del genes[at : at + rng.choice((1, 1, 1, 2, 3))]
        elif edit == "replace":
            genes[at : at + 1] = rng.choice(self.motifs)
        elif edit == "swap":
            other = rng.randrange(start, len(genes))
            genes[at], genes[other] = genes[other], genes[at]
        else:
            window = genes[at : at + 4]
            genes[at : at + 4] = rng.sample(window, len(window))
        return normal(genes[: self.max_length])

    def cross(self, first: Genes, second: Genes, rng: random.Random) -> Genes:
        cut = len(first) if rng.random() < self.tail_bias else rng.randint(0, len(first))
        return normal((first[:cut] + second[rng.randint(0, len(second)) :])[: self.max_length])

    def brood(
        self, parents: Sequence[Genes], count: int, seen: set[Genes], rng: random.Random
    ) -> list[Genes]:
        """Up to `count` children that are not in `seen`, to which they are added."""
        children: list[Genes] = []
        for _ in range(count * _ATTEMPTS_PER_CHILD):
            # Parents come best first, so the lower of two draws is a tournament's winner.
            child = parents[min(rng.randrange(len(parents)), rng.randrange(len(parents)))]
            if rng.random() < self.crossover_rate:
                child = self.cross(child, rng.choice(parents), rng)
            else:
                for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
                    child = self.mutate(child, rng)
            if child and child not in seen and self._is_affordable(child, parents, rng):
                seen.add(child)
                children.append(child)
            if len(children) == count:
                break
        return children

    def _is_affordable(self, child: Genes, parents: Sequence[Genes], rng: random.Random) -> bool:
        if self.thrift is None:
            return True
        shared = max(_common_length(child, parent) for parent in parents)
        return rng.random() * cost(child[shared:]) <= self.thrift


def run_of(donors: Sequence[Genes], longest: int, rng: random.Random) -> Genes:
    """A few genes in a row, from one of the donors."""
    donor = rng.choice(donors)
    return donor[rng.randrange(len(donor)) :][: rng.randint(1, longest)]


def _common_length(first: Genes, second: Genes) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


# Given the parents and their children, returns the next parents, best first.
Select = Callable[[Sequence[Genes], Sequence[Genes]], list[Genes]]


def evolve(
    seeds: Sequence[Genes],
    breeder: Breeder,
    select: Select,
    rng: random.Random,
    *,
    generations: int,
    brood: int,
    patience: int | None = None,
) -> list[Genes]:
    """Return the last population, best first. Stops after `patience` generations with one best."""
    seen = set(seeds)
    population = select([], list(dict.fromkeys(seeds)))
    stale = 0
    for _ in range(generations):
        if not population or stale == patience:
            break
        best = population[0]
        population = select(population, breeder.brood(population, brood, seen, rng))
        stale = stale + 1 if population[:1] == [best] else 0
    return population
