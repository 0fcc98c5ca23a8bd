"""The two ways in which a searcher over fixed variables spells a sequence.

`mask` has a bit for each gene, in alphabetical order, as the published adaptations do. `ordered`
has a row of slots, each holding any gene, the standard pipeline or nothing.
"""

import abc
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from grace.bench.method import Method, Problem
from grace.core.catalogue import Genes, normal

Points = NDArray[np.int64]
_SLOTS = 20
# Of a slot's values: about one standard pipeline and four empty slots in a random sequence.
_STANDARD_SHARE, _EMPTY_SHARE = 0.07, 0.25


class Space:
    """A point has `size` variables, each from 0 to `arity` - 1."""

    def __init__(self, encoding: str, genes: Genes, standard: Genes) -> None:
        self.is_mask = encoding == "mask"
        self._choices: list[Genes] = [(gene,) for gene in sorted(genes)]
        if not self.is_mask:
            self._choices += [standard] * math.ceil(_STANDARD_SHARE * len(genes))
            self._choices += [()] * math.ceil(_EMPTY_SHARE * len(genes))
        self.size, self.arity = (len(genes), 2) if self.is_mask else (_SLOTS, len(self._choices))
        self.empty = 0 if self.is_mask else self.arity - 1

    def decode(self, point: Sequence[int] | Points) -> Genes:
        chosen = np.flatnonzero(point) if self.is_mask else point
        return normal(gene for index in chosen for gene in self._choices[index])

    def by_gene(self, points: Points) -> Points:
        """For a surrogate, to which a slot's value means nothing: where each gene last stands."""
        if self.is_mask:
            return points
        places = np.zeros((len(points), self.arity), dtype=np.int64)
        for slot in range(self.size):
            places[np.arange(len(points)), points[:, slot]] = slot + 1
        return places

    def random(self, rng: np.random.Generator, count: int) -> Points:
        return rng.integers(self.arity, size=(count, self.size))


class Searcher(Method):
    """Keeps the points that were measured, with their scores. A failed one is only `seen`."""

    encodings = ("mask", "ordered")

    def search(self, problem: Problem) -> None:
        self.problem = problem
        self.space = Space(self.encoding, problem.genes, problem.standard)
        self.rng = np.random.default_rng(problem.seed)
        self.points: list[Points] = []
        self.scores: list[float] = []
        self.seen: set[bytes] = set()
        self.explore()

    @abc.abstractmethod
    def explore(self) -> None: ...

    def measure(self, points: Points) -> list[float]:
        scores = self.problem.scores([self.space.decode(point) for point in points])
        for point, score in zip(points, scores, strict=True):
            self.seen.add(point.tobytes())
            if not math.isnan(score):
                self.points.append(point)
                self.scores.append(score)
        return scores

    def unseen(self, points: Points) -> Points:
        """Those not measured yet, or else a random one, so that a search never stalls."""
        fresh = points[[point.tobytes() not in self.seen for point in points]]
        return fresh if len(fresh) else self.space.random(self.rng, 1)

    def start(self, count: int) -> None:
        """Measure random points until `count` have succeeded."""
        while len(self.points) < count and self.problem.remaining:
            self.measure(self.unseen(self.space.random(self.rng, 1)))
