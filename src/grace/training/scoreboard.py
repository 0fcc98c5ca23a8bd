"""Gains of sequences on the training programs, each measured once and shared by every stage."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from grace.core.catalogue import Genes
from grace.core.outcome import Measured
from grace.core.progress import Progress, silent
from grace.core.trial import Evaluator, Program, Trial, branch_points

Matrix = NDArray[np.float64]
T = TypeVar("T")
R = TypeVar("R")
_TRIALS_PER_CALL = 50_000


class Summary(NamedTuple):
    """In percent. A failed trial has no gain, and counts as a program made worse."""

    avg: float
    std: float
    neg_rate: float

    @classmethod
    def of(cls, gains: Matrix) -> "Summary":
        measured = gains[~np.isnan(gains)]
        if not measured.size:
            return cls(0.0, 0.0, 100.0)
        worse = 1 - np.count_nonzero(measured >= 0) / gains.size
        return cls(float(measured.mean()), float(measured.std()), float(100 * worse))

    @property
    def rounded(self) -> "Summary":
        """As a coreset's file holds it."""
        return Summary(*(round(figure, 3) for figure in self))

    @property
    def score(self) -> float:
        """The paper's weighted score."""
        return 0.75 * self.avg - 0.10 * self.std - 0.15 * self.neg_rate


class Scoreboard:
    def __init__(
        self, evaluator: Evaluator, programs: Sequence[Program], baselines: Sequence[int]
    ) -> None:
        self.evaluator = evaluator
        self.programs = programs
        self.everyone = range(len(programs))
        self._baselines = baselines
        self._known: dict[Genes, dict[int, float]] = {}
        self._inherited: dict[Genes, dict[int, float]] = {}

    def fork(self) -> "Scoreboard":
        """A board for one search. What it learns stays there, so no search sways another."""
        child = Scoreboard(self.evaluator, self.programs, self._baselines)
        child._inherited = self._known
        return child

    def _row(self, sequence: Genes) -> dict[int, float]:
        if sequence not in self._known:
            self._known[sequence] = dict(self._inherited.get(sequence, ()))
        return self._known[sequence]

    def fill(
        self, sequences: Sequence[Genes], programs: Sequence[int], task: str, progress: Progress
    ) -> None:
        """Run the trials that the board lacks, and report how many of the programs are done."""
        rows = {sequence: self._row(sequence) for sequence in sequences}
        unknown = [s for s, row in rows.items() if any(p not in row for p in programs)]
        cuts = branch_points(unknown)
        step = max(1, _TRIALS_PER_CALL // max(1, len(unknown)))
        for start in range(0, len(programs) if unknown else 0, step):
            progress(task, start, len(programs))
            some = programs[start : start + step]
            wanted = [(p, s) for p in some for s in unknown if p not in rows[s]]
            outcomes = self.evaluator.measure(
                [Trial(self.programs[p], s, cuts[s]) for p, s in wanted]
            )
            for (p, s), outcome in zip(wanted, outcomes, strict=True):
                base = self._baselines[p]
                rows[s][p] = (
                    100 * (base - outcome.cost) / base if isinstance(outcome, Measured) else np.nan
                )
        progress(task, len(programs), len(programs))

    def gains(self, sequences: Sequence[Genes], programs: Sequence[int]) -> Matrix:
        """Percent gained over the baseline, a row for each sequence; NaN where a trial failed."""
        self.fill(sequences, programs, "", silent)
        table = [[row[p] for p in programs] for row in map(self._row, sequences)]
        return np.array(table, dtype=np.float64).reshape(len(sequences), len(programs))

    def best_gains(self, sequences: Sequence[Genes], programs: Sequence[int]) -> Matrix:
        """Each program's gain in percent from the best of `sequences`, with the fallback."""
        best: Matrix = np.fmax.reduce(self.gains(sequences, programs), axis=0, initial=0)
        return best

    def weighted_scores(self, sequences: Sequence[Genes], programs: Sequence[int]) -> list[float]:
        return [Summary.of(row).score for row in self.gains(sequences, programs)]


def run_searches(
    search: Callable[[T], R], subjects: Iterable[T], threads: int, task: str, progress: Progress
) -> list[R]:
    """Run several searches at a time, since one alone cannot keep many workers busy."""
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(search, subject) for subject in subjects]
        results: list[R] = []
        for future in futures:
            progress(task, len(results), len(futures))
            results.append(future.result())
        progress(task, len(results), len(futures))
        return results
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
