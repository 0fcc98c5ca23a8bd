"""Gives each function a tail of its own. One excerpt tries a different tail on each of many."""

import itertools
from collections.abc import Iterator, Mapping

from grace.core.catalogue import Genes
from grace.core.queries import FunctionSize
from grace.core.recipe import Recipe
from grace.core.trial import Excerpt
from grace.search.climbing import Climber, Motifs, Offer
from grace.stages.partial import PartialStage

_EXCERPT_INSTRUCTIONS = 2000
# A small module gets several offers for each function at once, to give every core an excerpt.
_EXCERPTS_AT_ONCE = 4
_ROUNDS, _QUICK_ROUNDS = 48, 2
_PATIENCE = 80
_TOO_SMALL = 2  # instructions
_SMALL, _SMALL_ROUNDS = 12, 24


class ClimbByFunction(PartialStage[Genes]):
    claim = 0.32

    def run(self, winner: Recipe | None) -> None:
        ledger = self.ledger
        self._climbers: dict[str, Climber] = {}
        self._start = start = ledger.best().with_tails({})
        if not (graph := ledger.graph(start)):
            return
        lengths = {f: n.instructions for f, n in graph.nodes.items() if f not in graph.fixed}
        self._lengths = {f: length for f, length in lengths.items() if length > _TOO_SMALL}
        [self._plain] = self._sizes([dict.fromkeys(self._lengths, ())])
        seeds = self.strategy.seed_tails
        self._climbers = {f: Climber(size.flash, seeds) for f, size in self._plain.items()}
        self._motifs = Motifs(self.strategy.tail_motifs)
        groups = len(list(self._groups(self._lengths)))
        width = max(1, _EXCERPTS_AT_ONCE // max(1, groups)) if self.strategy.thorough else 1
        last_gain = 0
        for done in itertools.count(0, width):
            most = last_gain + _PATIENCE if ledger.has_deadline else _ROUNDS
            if ledger.stopped or done >= (most if self.strategy.thorough else _QUICK_ROUNDS):
                break
            if self._climb(width, _SMALL if done >= _SMALL_ROUNDS else 0):
                last_gain = done

    def _climb(self, width: int, least_length: int) -> bool:
        """Whether any function shrank."""
        names = [name for name in self._climbers if self._lengths[name] >= least_length]
        rounds: list[dict[str, Offer]] = []
        for _ in range(width):
            drawn = zip(names, self._motifs.draw(len(names), self.rng), strict=True)
            rounds.append({f: o for f, m in drawn if (o := self._climbers[f].offer(m, self.rng))})
        answers = self._sizes([{f: offer.tail for f, offer in r.items()} for r in rounds])
        before = sum(climber.size for climber in self._climbers.values())
        for name in names:
            climber = self._climbers[name]
            found = (
                (r[name], sizes[name])
                for r, sizes in zip(rounds, answers, strict=True)
                if name in sizes
            )
            fit = {o: s.flash for o, s in found if self.strategy.tolerates(self._plain[name], s)}
            for offer, size in fit.items():
                self._motifs.note(offer.motif, has_helped=size < climber.size)
            climber.take(fit)
        return sum(climber.size for climber in self._climbers.values()) < before

    def _groups(self, names: Mapping[str, object]) -> Iterator[tuple[str, ...]]:
        totals = itertools.accumulate(self._lengths[name] for name in names)
        placed = zip((total // _EXCERPT_INSTRUCTIONS for total in totals), names, strict=True)
        for _, group in itertools.groupby(placed, key=lambda pair: pair[0]):
            yield tuple(name for _, name in group)

    def _sizes(self, rounds: list[dict[str, Genes]]) -> list[dict[str, FunctionSize]]:
        """For each round, the size of each function with the tail that it names."""
        stem, options = self._start.stem, Recipe(self._start.codegen_options)
        asked = [
            (number, Excerpt(stem, group, (), options.with_tails({f: tails[f] for f in group})))
            for number, tails in enumerate(rounds)
            for group in self._groups(tails)
        ]
        found: list[dict[str, FunctionSize]] = [{} for _ in rounds]
        for (number, _), sizes in zip(asked, self.ledger.size([e for _, e in asked]), strict=True):
            found[number] |= sizes
        return found

    def recipe(self, decisions: dict[str, Genes]) -> Recipe:
        return self._start.with_tails(decisions)

    def conclude(self) -> None:
        saving = sum(climber.first_size - climber.size for climber in self._climbers.values())
        self.settle({name: c.tail for name, c in self._climbers.items() if c.tail}, saving)
