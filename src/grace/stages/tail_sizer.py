"""Sizes the functions of one stem under tails, in excerpts."""

import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.queries import FunctionSize
from grace.core.recipe import Recipe
from grace.core.trial import Excerpt
from grace.core.triples import may_outline
from grace.stages.ledger import Ledger

_EXCERPT_INSTRUCTIONS = 2000
_TOO_SMALL = 2  # instructions
_OUTLINED = "minsize"  # the machine outliner takes only functions with this attribute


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
            found[number] |= {f: self._charged(f, rounds[number][f], s) for f, s in sizes.items()}
        return found

    def _charged(self, name: str, tail: Genes, size: FunctionSize) -> FunctionSize:
        """With the bytes that the outliner will no longer save, which no excerpt shows."""
        if not (may_outline(self._ledger.program.facts.triple) and _ends_outlining(tail)):
            return size
        # Where the whole module could not be measured, all of the function may be at stake.
        lost = self._outlined.get(name, size.code)
        return msgspec.structs.replace(size, flash=size.flash + lost)

    @functools.cached_property
    def _outlined(self) -> dict[str, int]:
        """The bytes that the outliner takes out of each function. Asking costs a whole trial."""
        whole = self._ledger.measure_by_function([self._start]).get(self._start)
        left = (whole.functions if whole else None) or {}
        return {f: max(0, s.code - left[f].cost) for f, s in self.plain.items() if f in left}


def _ends_outlining(tail: Genes) -> bool:
    genes = (catalogue.genes()[name] for name in reversed(tail))
    return next(
        (_OUTLINED in g.removes for g in genes if _OUTLINED in (*g.adds, *g.removes)), False
    )
