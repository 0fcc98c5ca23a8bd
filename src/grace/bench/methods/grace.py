"""GRACE within a limit of evaluations: the stages of `grace tune`, with its defaults."""

from grace import objectives
from grace.bench.method import Method, Problem
from grace.config import Settings
from grace.core import catalogue
from grace.driver.schedule import Budget, run_stages
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy, shipped_coreset

_QUICK_SHARE = 0.25


def _search(problem: Problem, refine: str | None, evaluations: int) -> None:
    objective = objectives.find(problem.objective)
    coreset = shipped_coreset(objective, problem.program.facts.triple, problem.llvm_major)
    strategy = Strategy(
        objective=objective,
        major=problem.llvm_major,
        coreset=catalogue.restrict(
            [*coreset[: objective.default_top], *objective.also_tried], problem.genes
        ),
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
