"""Chooses a coreset from more sequences than it may hold, within an allowance of time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio, extend_greedily, prefixes
from grace.training.scoreboard import Matrix, Scoreboard

_HEAD = 10
_KNEE = 2.0  # percentage points
_TIE_BREAK = 1e-9


def tempered(leads: Matrix) -> Matrix:
    """Many small leads outweigh one large lead, which is mostly a quirk of its program."""
    result: Matrix = np.sign(leads) * _KNEE * np.log1p(np.abs(leads) / _KNEE)
    return result


def coreset_cost(sequences: Sequence[Genes], trial_overhead: float) -> float:
    """The time to try them all, in runs of default<Oz>. A shared prefix runs once."""
    steps = {prefix for sequence in sequences for prefix in prefixes(sequence)}
    return trial_overhead * len(sequences) + catalogue.cost(step[-1] for step in steps)


def _worths(gains: Matrix) -> Matrix:
    """What would be lost without each row. The fallback is the last resort."""
    runner_up = np.partition(np.vstack([gains, np.zeros(gains.shape[1])]), -2, axis=0)[-2]
    worths: Matrix = tempered(np.fmax(gains - runner_up, 0)).mean(axis=1)
    return worths


def choose(
    board: Scoreboard, pool: Sequence[Genes], plan: TrainingPlan, count: int, allowance: float
) -> list[Genes]:
    """At most `count` sequences, best first, that together cost no more than `allowance`.

    The one that is missed least for its cost leaves, again and again. The head leaves last: short
    searches try nothing else, though longer sequences may match it everywhere.
    """

    def in_order(sequences: Sequence[Genes], most: int) -> list[Genes]:
        portfolio = Portfolio(len(board.programs), plan)
        return extend_greedily(portfolio, board, dict.fromkeys(sequences, ()), most)

    head = in_order(pool, min(_HEAD, (count + 1) // 2))
    kept = [*head, *(sequence for sequence in dict.fromkeys(pool) if sequence not in head)]
    gains = np.fmax(board.gains(kept, board.everyone), 0)
    overhead = plan.objective.trial_overhead
    users = Counter(prefix for sequence in kept for prefix in prefixes(sequence))

    def own_cost(sequence: Genes) -> float:
        return overhead + catalogue.cost(p[-1] for p in prefixes(sequence) if users[p] == 1)

    costs = {sequence: own_cost(sequence) for sequence in kept}
    while len(kept) > count or (len(kept) > 1 and coreset_cost(kept, overhead) > allowance):
        prices = [costs[s] for s in kept] if "cost" in plan.additions else 1.0
        merits = (_worths(gains) + _TIE_BREAK) / prices
        spared = min(len(head), len(kept) - 1)
        row = spared + int(merits[spared:].argmin())
        gone, gains = kept.pop(row), np.delete(gains, row, axis=0)
        users.subtract(prefixes(gone))
        costs |= {sequence: own_cost(sequence) for sequence in kept if sequence[:1] == gone[:1]}
    return in_order(kept, len(kept))
