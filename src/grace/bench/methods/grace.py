"""GRACE within a limit of evaluations: the stages of `grace tune`, with its defaults."""

from grace import objectives
from grace.bench.method import Method, Problem
from grace.config import Settings
from grace.core import catalogue
from grace.driver.schedule import Budget, run_stages
from grace.stages.ledger import Ledger
from grace.stages.preparing import usual_coreset
from grace.stages.strategy import Strategy

_QUICK_SHARE = 0.25


def _search(problem: Problem, refine: str | None, evaluations: int) -> None:
    objective = objectives.find(problem.objective)
    coreset = usual_coreset(objective, problem.program.facts.triple, problem.llvm_major)
    head = coreset.bare_sequences[: objective.default_top]
    strategy = Strategy(
        objective=objective,
        major=problem.llvm_major,
        coreset=catalogue.restrict([*head, *objective.also_tried], problem.genes),
        allowed=problem.genes,
        standard=problem.standard,
        refinements=Settings(refine=refine).refinements(objective.default_refine),
        seed=problem.seed,
    )
    ledger = Ledger(lambda stop: problem.evaluator, problem.program)
    run_stages(strategy, ledger, Budget(evaluations=evaluations))


class Grace(Method):
    def search(self, problem: Problem) -> None:
        _search(problem, None, problem.remaining)


class QuickGrace(Method):
    """Leaves most of the limit unspent, to compare with the methods whose trials are cheap."""

    def search(self, problem: Problem) -> None:
        _search(problem, "append", max(1, round(_QUICK_SHARE * problem.remaining)))
