"""Climbing: each function keeps its best tail so far, and is offered changes to it."""

import random
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grace.core import catalogue
from grace.core.catalogue import Genes, normal

# Every replay runs a function's tail, so its time is bounded, in runs of default<Oz>.
_DEAREST_TAIL = 1.2
_LONGEST_TAIL = 24
_ATTEMPTS = 8
# A motif's weight starts as if it had had this many tries, of which one helped.
_ASSUMED_TRIES = 12


def is_cheap(tail: Genes) -> bool:
    return len(tail) <= _LONGEST_TAIL and catalogue.cost(tail) <= _DEAREST_TAIL


class Offer(NamedTuple):
    """A tail to try, and the motif that is new in it."""

    tail: Genes
    motif: Genes


class Motifs:
    """Draws motifs, each as often as it has been helping."""

    def __init__(self, motifs: Iterable[Genes]) -> None:
        self._motifs = list(dict.fromkeys(motifs))
        self._tries: Counter[Genes] = Counter()
        self._wins: Counter[Genes] = Counter()

    def note(self, motif: Genes, *, has_helped: bool) -> None:
        self._tries[motif] += 1
        self._wins[motif] += has_helped

    def draw(self, count: int, rng: random.Random) -> list[Genes]:
        weights = [(1 + self._wins[m]) / (_ASSUMED_TRIES + self._tries[m]) for m in self._motifs]
        return rng.choices(self._motifs, weights, k=count)


class Climber:
    """One function. It tries the `seeds` first, in their order, each on top of its best."""

    def __init__(self, size: int, seeds: Sequence[Genes]) -> None:
        self.tail: Genes = ()
        self.size = self.first_size = size
        self._waiting = deque(seeds)
        self._seen: set[Genes] = {()}

    def offer(self, motif: Genes, rng: random.Random) -> Offer | None:
        """The next seed, or else a change with `motif`."""
        while self._waiting:
            seed = self._waiting.popleft()
            if self._is_new(tail := normal(self.tail + seed)):
                return Offer(tail, seed)
        changes = (self._changed(motif, rng) for _ in range(_ATTEMPTS))
        return next((offer for offer in changes if self._is_new(offer.tail)), None)

    def _changed(self, motif: Genes, rng: random.Random) -> Offer:
        tail, way = self.tail, rng.random()
        start = rng.randint(0, len(tail))
        end = rng.randint(start, len(tail))
        if way < 0.5:
            return Offer(normal(tail + motif), motif)
        if way < 0.8:
            return Offer(normal(tail[:start] + motif + tail[start:]), motif)
        if way < 0.92:
            return Offer(normal(tail[:start] + motif + tail[end:]), motif)
        return Offer(tail[:start] + tail[start + 1 :], ())

    def _is_new(self, tail: Genes) -> bool:
        is_new = is_cheap(tail) and tail not in self._seen
        self._seen.add(tail)
        return is_new

    def take(self, sizes: dict[Offer, int]) -> None:
        """The best of some offers that were made at once. Others that helped are tried on top."""
        own = (self.size, len(self.tail))
        ranked = sorted(sizes, key=lambda offer: (sizes[offer], len(offer.tail)))
        if ranked and (sizes[ranked[0]], len(ranked[0].tail)) < own:
            self._waiting.extendleft(o.motif for o in ranked[:0:-1] if sizes[o] < self.size)
            self.tail, self.size = ranked[0].tail, sizes[ranked[0]]
