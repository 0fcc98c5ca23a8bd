"""A workshop: the corpus modules on which the stages of a search are run, to learn a guide."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from grace.core.progress import Progress, silent
from grace.core.trial import Program
from grace.coreset.format import Guide
from grace.evaluators.workers import WorkerEvaluator
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy
from grace.training.plan import TrainingPlan
from grace.training.scoreboard import run_searches

T = TypeVar("T")
R = TypeVar("R")
_LEAST_MODULES = 4


class Subject(NamedTuple):
    """A search on one module, which has measured the standard pipeline at `size`."""

    ledger: Ledger
    strategy: Strategy
    rng: random.Random
    size: int


@dataclass(frozen=True)
class Workshop:
    evaluator: WorkerEvaluator
    programs: Sequence[Program]
    strategy: Strategy
    plan: TrainingPlan
    progress: Progress
    ledgers: list[Ledger]

    @property
    def trials(self) -> int:
        return sum(ledger.evaluations for ledger in self.ledgers)

    def following(self, guide: Guide) -> "Workshop":
        return replace(self, strategy=replace(self.strategy, guide=guide))

    def sample(self, purpose: str, count: int) -> list[Subject]:
        """About `count` times the effort, each with a ledger of its own."""
        count = min(len(self.programs), self.plan.scaled(count, _LEAST_MODULES))
        return self.subjects(self.plan.rng(purpose).sample(self.programs, count))

    def subjects(self, programs: Sequence[Program]) -> list[Subject]:
        return list(filter(None, self.each(self.subject, programs)))

    def subject(self, program: Program) -> Subject | None:
        ledger = Ledger(lambda stop: replace(self.evaluator, stop=stop), program)
        self.ledgers.append(ledger)
        ledger.measure_sequences([self.strategy.standard])
        if not (size := next(iter(ledger.costs.values()), 0)):
            return None
        return Subject(ledger, self.strategy, self.plan.rng(program.source.digest), size)

    def each(self, work: Callable[[T], R], items: Sequence[T], task: str = "") -> list[R]:
        progress = self.progress if task else silent
        return run_searches(work, items, self.plan.threads, task, progress)
