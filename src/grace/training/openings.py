"""Finds an opening: genes that a coreset lacks, and that pay when all its sequences start so.

A coreset that was bred for another release or tier of passes has never met some genes. Edits would
bring such a gene into one sequence at a time, and only where that sequence is near the best.
"""

from collections.abc import Sequence

from grace.core.catalogue import Genes, normal
from grace.search.genetic import MAX_LENGTH
from grace.search.racing import race
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import Matrix, Scoreboard
from grace.training.selection import tempered

_JUDGED, _FIRST_ROUND, _SAMPLE = 4, 48, 432
_LEAST_LEAD = 0.1  # percentage points


def _opening(board: Scoreboard, coreset: Sequence[Genes], plan: TrainingPlan) -> Genes:
    """It grows a gene at a time, for as long as the coreset's first sequences gain by that."""
    sample = plan.rng("opening").sample(board.everyone, min(len(board.programs), _SAMPLE))
    used = {gene for sequence in coreset for gene in sequence}
    opening: Genes = ()

    def gains_after(genes: Genes, programs: Sequence[int]) -> Matrix:
        return board.best_gains([normal(genes + s) for s in coreset[:_JUDGED]], programs)

    def leads(longer: Sequence[Genes], programs: Sequence[int]) -> list[float]:
        so_far = gains_after(opening, programs)
        return [float(tempered(gains_after(genes, programs) - so_far).mean()) for genes in longer]

    while longer := [(*opening, gene) for gene in plan.genes if gene not in (*used, *opening)]:
        winners = race([], longer, sample, leads, keep=1, first_round=_FIRST_ROUND)
        if leads(winners, sample)[0] < _LEAST_LEAD:
            break
        [opening] = winners
    return opening


def with_opened(board: Scoreboard, coreset: Sequence[Genes], plan: TrainingPlan) -> list[Genes]:
    """The coreset's sequences, and then each of them after the opening, if there is one."""
    opening = _opening(board.fork(), coreset, plan)
    opened = (normal(opening + sequence) for sequence in coreset)
    return list(dict.fromkeys([*coreset, *(s for s in opened if len(s) <= MAX_LENGTH)]))
