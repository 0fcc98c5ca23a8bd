"""Gives each function a tail of its own. One excerpt tries a different tail on each of many."""

import itertools
from collections.abc import Mapping, Sequence

from grace.core.catalogue import Genes
from grace.core.recipe import Recipe
from grace.search.climbing import Climber, Motifs, Offer
from grace.stages.partial import PartialStage
from grace.stages.tail_sizer import TailSizer

# A small module gets several offers for each function at once, to give every core an excerpt.
_EXCERPTS_AT_ONCE = 4
_ROUNDS, _QUICK_ROUNDS = 48, 2
_PATIENCE = 80
_SMALL, _SMALL_ROUNDS = 12, 24  # instructions, and the rounds that so short a function gets


class ClimbByFunction(PartialStage[Genes]):
    overhead = 1.5
    _climbers: Mapping[str, Climber] = {}

    def run(self, winner: Recipe | None) -> None:
        ledger = self.ledger
        self._start = ledger.best_stem()
        self._sizer = sizer = TailSizer(ledger, self._start)
        seeds = self.strategy.seed_tails
        self._climbers = {f: Climber(size.flash, seeds) for f, size in sizer.plain.items()}
        self._resume()
        self._motifs = Motifs(self.strategy.tail_motifs)
        width = max(1, _EXCERPTS_AT_ONCE // max(1, sizer.excerpts)) if self.strategy.thorough else 1
        last_gain = 0
        for done in itertools.count(0, width):
            most = last_gain + _PATIENCE if ledger.has_deadline else _ROUNDS
            if ledger.stopped or done >= (most if self.strategy.thorough else _QUICK_ROUNDS):
                break
            if self._climb(width, _SMALL if done >= _SMALL_ROUNDS else 0):
                last_gain = done

    def _resume(self) -> None:
        """Each function starts from its tail in the best recipe with tails, or in this stem's best.

        A newly bred stem may need several turns to overtake the one that has been climbed so far.
        """
        tailed = [recipe for recipe in self.ledger.ranking() if recipe.functions]
        own = [recipe for recipe in tailed if recipe.stem == self._start.stem]
        rounds = [
            {f: tuple(tail.split()) for f, tail in earlier.functions.items() if f in self._climbers}
            for earlier in dict.fromkeys(tailed[:1] + own[:1])
        ]
        for tails, sizes in zip(rounds, self._tolerated(rounds), strict=True):
            for name, size in sizes.items():
                self._climbers[name].take({Offer(tails[name], ()): size})

    def _tolerated(self, rounds: Sequence[Mapping[str, Genes]]) -> list[dict[str, int]]:
        """For each round, the bytes of the functions whose tails stand a chance with the gates."""
        plain = self._sizer.plain
        return [
            {f: size.flash for f, size in sizes.items() if self.strategy.tolerates(plain[f], size)}
            for sizes in self._sizer.sizes(rounds)
        ]

    def _climb(self, width: int, least_length: int) -> bool:
        """Whether any function shrank."""
        names = [name for name in self._climbers if self._sizer.lengths[name] >= least_length]
        rounds: list[dict[str, Offer]] = []
        for _ in range(width):
            drawn = zip(names, self._motifs.draw(len(names), self.rng), strict=True)
            rounds.append({f: o for f, m in drawn if (o := self._climbers[f].offer(m, self.rng))})
        answers = self._tolerated([{f: offer.tail for f, offer in r.items()} for r in rounds])
        before = sum(climber.size for climber in self._climbers.values())
        for name in names:
            climber = self._climbers[name]
            fit = {
                r[name]: sizes[name]
                for r, sizes in zip(rounds, answers, strict=True)
                if name in sizes
            }
            for offer, size in fit.items():
                self._motifs.note(offer.motif, has_helped=size < climber.size)
            climber.take(fit)
        return sum(climber.size for climber in self._climbers.values()) < before

    @property
    def promised(self) -> int:
        return sum(climber.first_size - climber.size for climber in self._climbers.values())

    @property
    def savings(self) -> list[tuple[Genes, int]]:
        """Each function's tail so far, and the bytes that it saves."""
        return [(c.tail, c.first_size - c.size) for c in self._climbers.values() if c.tail]

    def recipe(self, decisions: dict[str, Genes]) -> Recipe:
        return self._start.with_tails(decisions)

    def conclude(self) -> None:
        self.settle({name: c.tail for name, c in self._climbers.items() if c.tail}, self.promised)
