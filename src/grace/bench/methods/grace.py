"""GRACE within a limit of evaluations: the head of the shipped coreset, then its refinements."""

import random

from grace.bench.method import Method, Problem
from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.coreset import shipped
from grace.tuning import refine
from grace.tuning.ledger import Ledger

_CORESET_SHARE, _TAIL_SHARE = 0.4, 0.2
_QUICK_CORESET_SHARE, _QUICK_TAIL_SHARE = 0.1, 0.15
# A pass such as lowerinvoke shrinks nothing until what it has made dead is swept away.
_SWEEP = ("simplifycfg", "globaldce")


def _coreset(problem: Problem) -> list[Genes]:
    name = shipped.default_name(problem.objective, problem.program.facts.triple, problem.llvm_major)
    return catalogue.restrict(
        (entry.genes for entry in shipped.find(name).sequences), problem.genes
    )


def _risky_motifs(problem: Problem) -> list[Genes]:
    """What a protocol may admit, and a coreset of stable passes lacks."""
    return [(gene, *_SWEEP) for gene in problem.genes if catalogue.genes()[gene].tier != "stable"]


class Grace(Method):
    def search(self, problem: Problem) -> None:
        coreset, risky = _coreset(problem), _risky_motifs(problem)
        limit, ledger = problem.remaining, Ledger(problem.evaluator, problem.program)
        ledger.measure(coreset[: max(1, round(_CORESET_SHARE * limit))])
        ledger.measure([problem.standard])
        motifs = refine.common_motifs(coreset)
        refine.grow_tail(ledger, [*risky, *motifs[: round(_TAIL_SHARE * limit)]])
        refine.search_locally(ledger, random.Random(problem.seed), [*motifs, *risky], limit)


class QuickGrace(Method):
    """Leaves most of the limit unspent, to compare with the methods whose trials are cheap."""

    def search(self, problem: Problem) -> None:
        coreset = _coreset(problem)
        limit, ledger = problem.remaining, Ledger(problem.evaluator, problem.program)
        ledger.measure(coreset[: max(1, round(_QUICK_CORESET_SHARE * limit))])
        motifs = refine.common_motifs(coreset)[: round(_QUICK_TAIL_SHARE * limit)]
        refine.grow_tail(ledger, [*_risky_motifs(problem), *motifs])
