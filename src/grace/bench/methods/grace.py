"""GRACE within a limit of evaluations: the head of the shipped coreset, then its refinements."""

import random

from grace.bench.method import Method, Problem
from grace.core import catalogue
from grace.coreset import shipped
from grace.tuning import refine
from grace.tuning.ledger import Ledger

_CORESET_SHARE = 0.4
_TAIL_SHARE = 0.2


class Grace(Method):
    def search(self, problem: Problem) -> None:
        name = shipped.default_name(problem.objective, problem.program.facts.triple)
        coreset = catalogue.restrict((e.genes for e in shipped.find(name).sequences), problem.genes)
        limit, ledger = problem.remaining, Ledger(problem.evaluator, problem.program)
        ledger.measure(coreset[: max(1, round(_CORESET_SHARE * limit))])
        ledger.measure([problem.standard])
        motifs = refine.common_motifs(coreset)
        # The coreset holds none of the risky passes that a protocol may admit.
        risky = [(gene,) for gene in problem.genes if catalogue.genes()[gene].tier != "stable"]
        refine.grow_tail(ledger, [*risky, *motifs[: round(_TAIL_SHARE * limit)]])
        refine.search_locally(ledger, random.Random(problem.seed), [*motifs, *risky], limit)
