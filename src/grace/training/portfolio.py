"""A coreset in the making, and what another sequence would add to it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import Matrix, Scoreboard

# A sequence that costs twice as much must add 2 ** this times as much.
_COST_EXPONENT = 0.35
# Among sequences that add nothing, this still favours those that come close.
_NEARNESS = 1e-3


def prefixes(sequence: Genes) -> list[Genes]:
    return [sequence[:length] for length in range(1, len(sequence) + 1)]


def _trial_cost(genes: Genes, plan: TrainingPlan) -> float:
    return plan.objective.trial_overhead + catalogue.cost(genes)


def price_of(genes: Genes, plan: TrainingPlan) -> float:
    """What a trial that runs those genes must add, relative to others."""
    if "cost" not in plan.additions:
        return 1.0
    return float(_trial_cost(genes, plan) ** _COST_EXPONENT)


class Portfolio:
    def __init__(self, programs: int, plan: TrainingPlan) -> None:
        self.sequences: list[Genes] = []
        self.best = np.zeros(programs)  # the fallback: no program gains less than nothing
        self._plan = plan
        self._prefixes: set[Genes] = set()

    def add(self, sequence: Genes, gains: Matrix) -> None:
        self.sequences.append(sequence)
        self.best = np.fmax(self.best, gains)
        self._prefixes.update(prefixes(sequence))

    def add_scored(self, sequences: Sequence[Genes], board: Scoreboard) -> None:
        for sequence, gains in zip(sequences, board.gains(sequences, board.everyone), strict=True):
            self.add(sequence, gains)

    def shared_length(self, sequence: Genes) -> int:
        """The length of the prefix that the portfolio runs anyway, which is therefore free."""
        return next((n for n in range(len(sequence), 0, -1) if sequence[:n] in self._prefixes), 0)

    def own_cost(self, sequence: Genes) -> float:
        return _trial_cost(sequence[self.shared_length(sequence) :], self._plan)

    def price(self, sequence: Genes) -> float:
        return price_of(sequence[self.shared_length(sequence) :], self._plan)

    def merits(self, sequences: Sequence[Genes], gains: Matrix, programs: Sequence[int]) -> Matrix:
        """Added gain for its cost."""
        margins = gains - self.best[list(programs)]
        added = np.fmax(margins, 0).mean(axis=1)
        nearness = np.fmax(margins, -20).mean(axis=1)
        prices = np.array([self.price(sequence) for sequence in sequences])
        merits: Matrix = added / prices + _NEARNESS * nearness
        return merits

    def fitness(
        self, board: Scoreboard, sequences: Sequence[Genes], programs: Sequence[int]
    ) -> list[float]:
        return list(self.merits(sequences, board.gains(sequences, programs), programs))


def extend_greedily(
    portfolio: Portfolio,
    board: Scoreboard,
    found: Mapping[Genes, Sequence[int]],
    count: int,
    profits: Callable[[Sequence[Genes], Matrix], Matrix] | None = None,
) -> list[Genes]:
    """Fill the portfolio up to `count`, each time by merit, or by `profits` of the added gains.

    `found` gives the programs on which each sequence was bred. It fits those better than it would
    fit a user's, so they earn it no credit.
    """
    sequences = list(found)
    gains = board.gains(sequences, board.everyone)
    credited = gains.copy()
    for row, home in enumerate(found.values()):
        if 2 * len(home) <= len(board.programs):
            credited[row, list(home)] = np.nan
    remaining = list(range(len(sequences)))
    while remaining and len(portfolio.sequences) < count:
        rivals = [sequences[row] for row in remaining]
        if profits:
            scores = profits(rivals, np.fmax(credited[remaining] - portfolio.best, 0).mean(axis=1))
        else:
            scores = portfolio.merits(rivals, credited[remaining], board.everyone)
        row = remaining.pop(int(scores.argmax()))
        portfolio.add(sequences[row], gains[row])
    return portfolio.sequences
