"""Sizes the functions of one stem under tails, in excerpts."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from grace.core.catalogue import Genes
from grace.core.queries import FunctionSize
from grace.core.recipe import Recipe
from grace.core.trial import Excerpt
from grace.stages.ledger import Ledger

_EXCERPT_INSTRUCTIONS = 2000
_TOO_SMALL = 2  # instructions


class TailSizer:
    """`lengths` and `plain` are those of the functions that can take a tail, without one."""

    def __init__(self, ledger: Ledger, start: Recipe) -> None:
        self._ledger = ledger
        self._start = start
        graph = ledger.graph(start)
        nodes = {f: n for f, n in graph.nodes.items() if f not in graph.fixed} if graph else {}
        self.lengths = {f: n.instructions for f, n in nodes.items() if n.instructions > _TOO_SMALL}
        self.excerpts = len(list(self._groups(self.lengths)))
        [self.plain] = self.sizes([dict.fromkeys(self.lengths, ())])

    def _groups(self, names: Collection[str]) -> Iterator[tuple[str, ...]]:
        totals = itertools.accumulate(self.lengths[name] for name in names)
        placed = zip((total // _EXCERPT_INSTRUCTIONS for total in totals), names, strict=True)
        for _, group in itertools.groupby(placed, key=lambda pair: pair[0]):
            yield tuple(name for _, name in group)

    def sizes(self, rounds: Sequence[Mapping[str, Genes]]) -> list[dict[str, FunctionSize]]:
        """For each round, the size of each function with the tail that it names."""
        stem, options = self._start.stem, Recipe(self._start.codegen_options)
        asked = [
            (number, Excerpt(stem, group, (), options.with_tails({f: tails[f] for f in group})))
            for number, tails in enumerate(rounds)
            for group in self._groups(tails)
        ]
        found: list[dict[str, FunctionSize]] = [{} for _ in rounds]
        for (number, _), sizes in zip(asked, self._ledger.size([e for _, e in asked]), strict=True):
            found[number] |= sizes
        return found
