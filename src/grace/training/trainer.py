"""Runs the paper's three stages in turn.

Training is deterministic and every trial is stored, so a killed run resumes by starting again:
what it had measured comes back from the store at a small share of the price.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grace.core.catalogue import OZ, Genes
from grace.core.outcome import Measured
from grace.core.progress import Progress
from grace.core.trial import Evaluator, Program, Trial
from grace.coreset.format import CoresetEntry
from grace.training.candidates import Priors, find_priors
from grace.training.embedding import Atlas, Cluster
from grace.training.evolution import Evolution, Origin
from grace.training.plan import TrainingPlan
from grace.training.polishing import Polisher
from grace.training.portfolio import Portfolio, extend_greedily
from grace.training.scoreboard import Scoreboard, Summary
from grace.training.specialists import NICHE, breed_specialists
from grace.training.synergy import build_graph

_NEIGHBOURS = 36


def scoreboard(
    evaluator: Evaluator, programs: Sequence[Program], standard: Genes = OZ
) -> Scoreboard:
    """A board of the programs that have a baseline to gain on."""
    outcomes = evaluator.measure([Trial(program, standard) for program in programs])
    baselines = {
        program: outcome.cost
        for program, outcome in zip(programs, outcomes, strict=True)
        if isinstance(outcome, Measured) and outcome.cost
    }
    return Scoreboard(evaluator, list(baselines), list(baselines.values()))


def best_gains(board: Scoreboard, sequences: Sequence[Genes]) -> list[float]:
    """Those of all the board's programs."""
    return list(board.best_gains(sequences, board.everyone))


class Bred(NamedTuple):
    priors: Priors
    clusters: list[Cluster]
    found: dict[Genes, Origin]


def breed(board: Scoreboard, atlas: Atlas, plan: TrainingPlan, progress: Progress) -> Bred:
    priors = find_priors(board, build_graph(board, plan, progress), plan, progress)

    progress("clustering", 0, 1)
    neighbours = min(plan.widened(_NEIGHBOURS), len(board.programs) // 3)
    clusters = atlas.clusters(plan.k, neighbours)
    progress("clustering", 1, 1)

    evolution = Evolution(board, priors, plan, progress)
    if "generalists" in plan.additions:
        evolution.breed_generalists()
    evolution.breed_for_clusters(clusters)
    return Bred(priors, clusters, evolution.found)


def train_sequences(
    board: Scoreboard, atlas: Atlas, plan: TrainingPlan, progress: Progress
) -> list[CoresetEntry]:
    priors, clusters, found = breed(board, atlas, plan, progress)
    homes = {sequence: origin.programs for sequence, origin in found.items()}
    homes |= {s: () for s in priors.candidates if plan.sequences and s not in homes}
    count = min(plan.sequences or plan.k, max(plan.k, len(homes)))
    if plan.polish:
        sequences = Polisher(board, homes, plan, progress).run()
    elif "ordering" in plan.additions:
        sequences = extend_greedily(Portfolio(len(board.programs), plan), board, homes, count)
    else:
        sequences = list(homes)[:count]
    origins = {s: found.get(s, Origin(None)) for s in sequences}
    filling = specialists(board, atlas, sequences, plan, progress)
    return [*describe(board, origins, clusters), *filling]


def specialists(
    board: Scoreboard, atlas: Atlas, head: Sequence[Genes], plan: TrainingPlan, progress: Progress
) -> list[CoresetEntry]:
    """Stages 2 and 3 once more, with a cluster for each sequence that `head` is short of."""
    wanted = (plan.sequences or 0) - len(head)
    if wanted <= 0:
        return []
    progress("clustering for specialists", 0, 1)
    clusters = atlas.clusters(min(wanted, len(board.programs)), NICHE)
    progress("clustering for specialists", 1, 1)
    return breed_specialists(board, head, clusters, wanted, plan, progress)


def describe(
    board: Scoreboard, origins: dict[Genes, Origin], clusters: Sequence[Cluster]
) -> list[CoresetEntry]:
    entries = []
    best = np.zeros(len(board.programs))
    rows = board.gains(list(origins), board.everyone)
    for (sequence, origin), gains in zip(origins.items(), rows, strict=True):
        home = gains if origin.cluster is None else gains[clusters[origin.cluster].members]
        added = float(np.fmax(gains - best, 0).mean())
        best = np.fmax(best, gains)
        figures = (*Summary.of(home).rounded, round(added, 3))
        entries.append(CoresetEntry(sequence, origin.cluster, *figures))
    return entries
