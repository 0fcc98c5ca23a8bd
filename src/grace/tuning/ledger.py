"""Every sequence tried on one program, and what it cost."""

from collections.abc import Sequence

from grace.core.catalogue import Genes
from grace.core.outcome import Measured, Skipped
from grace.core.trial import Evaluator, Program, Trial, branch_points


class Ledger:
    """`evaluator` may be swapped for one with another deadline."""

    def __init__(self, evaluator: Evaluator, program: Program) -> None:
        self.evaluator = evaluator
        self.program = program
        self.costs: dict[Genes, int] = {}
        self.tried: set[Genes] = set()
        self.evaluations = 0
        self.failures = 0
        self.stopped = False

    def resume(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.stopped = False

    def run(self, trials: Sequence[Trial]) -> dict[Genes, Measured]:
        results = {}
        for trial, outcome in zip(trials, self.evaluator.measure(trials), strict=True):
            if isinstance(outcome, Skipped):
                self.stopped = True
                continue
            self.evaluations += 1
            self.tried.add(trial.genes)
            if isinstance(outcome, Measured):
                results[trial.genes] = outcome
                self.costs.setdefault(trial.genes, outcome.cost)
            else:
                self.failures += 1
        return results

    def trials(self, sequences: Sequence[Genes], *, per_function: bool = False) -> list[Trial]:
        cuts = branch_points(sequences)
        return [Trial(self.program, s, cuts[s], per_function=per_function) for s in cuts]

    def measure(self, sequences: Sequence[Genes]) -> None:
        self.run(self.trials([s for s in sequences if s not in self.tried]))

    def ranking(self) -> list[Genes]:
        """Best first; of equals, the shorter, then the one that was tried first."""
        return sorted(self.costs, key=lambda sequence: (self.costs[sequence], len(sequence)))
