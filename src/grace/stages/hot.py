"""Races changes to single hot functions: the inlining of a callee, or a tail of passes."""

import itertools
from collections.abc import Iterator

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.recipe import Recipe
from grace.stages.stage import Stage

_BROOD = 8
_ROUNDS = 1
_PATIENCE = 3
_PROGRESS = 0.99
# An option takes effect on a function through passes that simplify, vectorise and unroll it anew.
_AGAIN = (
    *("function-simplification<O2>", "loop-vectorize", "slp-vectorizer"),
    "loop-unroll<O3;partial;runtime>",
)
_CLEAN_UP = ("instcombine", "simplifycfg")


class RaceHotFunctions(Stage):
    claim = 0.3

    def suits(self) -> bool:
        return bool(self.strategy.hot_spots)

    def run(self, winner: Recipe | None) -> None:
        ledger, hot, chosen = self.ledger, self.strategy.hot_spots, self.strategy.refinements
        assert hot
        if "inlining" in chosen:
            base = self.leader()
            ledger.measure(
                base.with_inlining({**base.inlining, callee: is_inlined})
                for callee, is_inlined in hot.callees.items()
            )
        moves = {name: self._moves() for name in hot.functions if "functions" in chosen}
        stale = 0
        for _ in itertools.count() if ledger.has_deadline else range(_ROUNDS):
            lead = self.leading_cost()
            for name, untried in moves.items():
                if ledger.stopped:
                    return
                self._race_tails(name, list(itertools.islice(untried, _BROOD)))
            stale = 0 if self.leading_cost() < _PROGRESS * lead else stale + 1
            if stale == _PATIENCE:
                return

    def _race_tails(self, name: str, moves: list[Genes]) -> None:
        base = self.leader()
        tails = {function: tuple(tail.split()) for function, tail in base.functions.items()}
        self.ledger.measure(
            base.with_tails({**tails, name: catalogue.normal((*tails.get(name, ()), *move))})
            for move in moves
        )

    def _moves(self) -> Iterator[Genes]:
        """In a random order, but for the first, which only runs the passes again."""
        known, allowed = catalogue.genes(), self.strategy.allowed
        fit = [name for name in allowed if known[name].suits_a_tail]
        # A tail sees no callee, and so inlines none.
        options = (n for n in fit if known[n].is_option and not known[n].needs_profile)
        moves: list[Genes] = [(option, *_AGAIN) for option in options if "inline" not in option]
        moves += [(name,) for name in fit if not known[name].is_option]
        self.rng.shuffle(moves)
        return iter(catalogue.restrict(((*m, *_CLEAN_UP) for m in [_AGAIN, *moves]), fit))
