"""What a method is, and what it is given. To add one, subclass `Method` in a file of your own."""

import abc
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from grace.core.catalogue import Genes, normal
from grace.core.outcome import Measured, Outcome, Skipped
from grace.core.progress import Progress, silent
from grace.core.recipe import Recipe
from grace.core.trial import Evaluator, Program, Trial, branch_points
from grace.training.scoreboard import Scoreboard


class Tally:
    """Counts a method's trials, refuses those past the limit, and keeps the best."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.evaluations = 0
        self.failures = 0
        self.recipes: dict[Recipe, int] = {}

    @property
    def costs(self) -> dict[Genes, int]:
        """Of the recipes that are one sequence and nothing else."""
        return {r.genes: cost for r, cost in self.recipes.items() if r == Recipe(r.genes)}

    def ranking(self) -> list[Genes]:
        costs = self.costs
        return sorted(costs, key=lambda genes: costs[genes])


@dataclass(frozen=True)
class TalliedEvaluator:
    """An evaluator whose trials go on a tally. One with a gene that is not allowed is an error."""

    evaluator: Evaluator
    tally: Tally
    allowed: frozenset[str]

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        tally = self.tally
        granted = trials[: tally.limit - tally.evaluations]
        if foreign := {gene for trial in granted for gene in trial.recipe.all_genes} - self.allowed:
            raise ValueError(f"{min(foreign)} is not among the problem's genes")
        outcomes = self.evaluator.measure(granted)
        for trial, outcome in zip(granted, outcomes, strict=True):
            if isinstance(outcome, Skipped):  # the run is being stopped
                tally.limit = tally.evaluations
                break
            tally.evaluations += 1
            if isinstance(outcome, Measured):
                tally.recipes.setdefault(trial.recipe, outcome.cost)
            else:
                tally.failures += 1
        return [*outcomes, *[Skipped()] * (len(trials) - len(granted))]


@dataclass(frozen=True)
class Problem:
    """One program to tune. The best recipe that is measured is the method's answer.

    `baseline` is the cost of `standard`. `observer` is an evaluator whose outcomes carry the
    features of the result too. Both evaluators count against the same limit.
    """

    program: Program
    objective: str
    genes: Genes
    standard: Genes
    baseline: int
    seed: int
    evaluator: TalliedEvaluator
    observer: TalliedEvaluator
    features: Callable[[], Sequence[int]]
    llvm_major: int | None = None

    @property
    def remaining(self) -> int:
        tally = self.evaluator.tally
        return tally.limit - tally.evaluations

    def scores(self, sequences: Sequence[Genes]) -> list[float]:
        """Baseline over cost, so higher is better. NaN for a failure, or past the limit."""
        normalised = [normal(sequence) for sequence in sequences]
        cuts = branch_points(normalised)
        outcomes = self.evaluator.measure([Trial(self.program, s, cuts[s]) for s in normalised])
        return [
            self.baseline / max(1, o.cost) if isinstance(o, Measured) else math.nan
            for o in outcomes
        ]


@dataclass(frozen=True)
class Lessons:
    """The training programs of a learned method. An `effort` of 1 is its source's own scale."""

    board: Scoreboard
    observer: Evaluator
    features: Sequence[Sequence[int]]
    genes: Genes
    standard: Genes
    effort: float
    seed: int
    threads: int = 1
    progress: Progress = silent

    def scaled(self, amount: int, least: int) -> int:
        return max(least, math.ceil(amount * self.effort))


class Method(abc.ABC):
    """One instance serves one program.

    A method with several `encodings` runs once with each, and the better on the whole is reported.
    A learned one names the msgspec type of its `model`, which `learn` makes.
    """

    encodings: ClassVar[tuple[str, ...]] = ("",)
    model_type: ClassVar[Any] = None

    def __init__(self, encoding: str = "", model: Any = None) -> None:
        self.encoding = encoding
        self.model = model

    @classmethod
    def learn(cls, lessons: Lessons) -> Any:
        """The model, for a method that has a `model_type`."""
        return None

    @abc.abstractmethod
    def search(self, problem: Problem) -> None:
        """Measure sequences until `problem.remaining` is zero, or there is nothing left to try."""
