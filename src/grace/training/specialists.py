"""Fills a large coreset cheaply, with sequences that each beat all the others on one program.

Breeding one for each of a thousand clusters, and scoring it everywhere, takes millions of trials.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from grace.core.catalogue import Genes
from grace.core.progress import Progress
from grace.search.genetic import Breeder
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import Scoreboard, run_searches

_PARENTS = 3
_BROOD = 16
_KEPT = 2
_MOST_ROUNDS = 8


def breed_specialists(
    board: Scoreboard, head: Sequence[Genes], plan: TrainingPlan, progress: Progress
) -> list[Genes]:
    """Those that add most on their own program come first, round by round, then the runners-up."""
    wanted = (plan.sequences or 0) - len(head)
    if wanted <= 0:
        return []
    columns = np.nan_to_num(board.gains(head, board.everyone), nan=-np.inf).T
    known = [dict(zip(head, column.tolist(), strict=True)) for column in columns]
    used = [gene for sequence in head for gene in sequence]
    genes = [*plan.genes, *plan.rng("specialists").choices(used, k=len(plan.genes))]
    # Edits near the end share most of their work with the head, here and on users' programs.
    breeder = Breeder([(gene,) for gene in genes], tail_bias=0.5, thrift=1.0)

    def search(round_: int, program: int) -> list[tuple[float, Genes]]:
        gains = known[program]
        parents = sorted(gains, key=lambda sequence: -gains[sequence])[:_PARENTS]
        children = breeder.brood(
            parents, _BROOD, set(gains), plan.rng("specialist", round_, program)
        )
        measured = np.nan_to_num(board.fork().gains(children, [program])[:, 0], nan=-np.inf)
        best = gains[parents[0]]
        gains.update(zip(children, measured.tolist(), strict=True))
        leads = {gains[child] - best: child for child in children if gains[child] > best}
        return sorted(leads.items(), reverse=True)[:_KEPT]

    found: dict[Genes, None] = {}
    for round_ in range(_MOST_ROUNDS):
        task = f"breeding specialists, {len(found)} of {wanted}"
        searches = functools.partial(search, round_)
        leads = run_searches(searches, board.everyone, plan.threads, task, progress)
        ranking = sorted((lead for some in leads for lead in some), reverse=True)
        found |= dict.fromkeys(sequence for _, sequence in ranking)
        if len(found) >= wanted:
            break
    # A small program soon has nothing left to gain, but its runners-up may win on a larger one.
    queues = [
        sorted(
            (s for s in gains if s not in head and gains[s] >= max(0, *column)),
            key=lambda s: -gains[s],
        )
        for gains, column in zip(known, columns, strict=True)
    ]
    found |= dict.fromkeys(filter(None, itertools.chain(*itertools.zip_longest(*queues))))
    return list(found)[:wanted]
