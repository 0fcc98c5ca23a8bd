"""What the stages share that decide things on parts of a module, and then put them to the whole."""

import abc
from typing import Generic, TypeVar

from grace.core.outcome import Measured
from grace.core.recipe import Recipe
from grace.stages.stage import Stage

_ATTEMPTS = 6
# Where the whole module saves less than this share of what its parts did, a decision is at fault.
_AS_PREDICTED = 0.9
T = TypeVar("T")


class PartialStage(Stage, Generic[T]):
    """Each of its decisions is a `T` for one function. It refines the best estimate so far."""

    needs_a_start = True
    concludes = True

    def suits(self) -> bool:
        return self.strategy.sizes_parts

    @abc.abstractmethod
    def recipe(self, decisions: dict[str, T]) -> Recipe: ...

    def touched_by(self, name: str) -> set[str]:
        """The functions that the decision on `name` changes."""
        return {name}

    def settle(self, decisions: dict[str, T], predicted_saving: int) -> None:
        """Measure the whole module, then again without the decisions that broke it or did harm.

        Parts mislead where the machine outliner or a pass across functions made use of their code.
        """
        ledger, start = self.ledger, self.recipe({})
        before: Measured | None = None
        for _ in range(_ATTEMPTS if self.strategy.thorough else 1):
            if not decisions or ledger.stopped:
                return
            recipe = self.recipe(decisions)
            if not (after := ledger.measure_by_function([recipe]).get(recipe)):
                kept = self._blameless(list(decisions), ledger.culprits.get(recipe, ()))
            elif ledger.costs.get(start, 0) - after.cost >= _AS_PREDICTED * predicted_saving:
                return
            elif self.strategy.thorough and (
                before := before or ledger.measure_by_function([start]).get(start)
            ):
                kept = [n for n in decisions if self._bytes(n, after) <= self._bytes(n, before)]
            else:
                return
            if len(kept) == len(decisions):
                return
            decisions = {name: decisions[name] for name in kept}

    def _blameless(self, names: list[str], culprits: tuple[str, ...]) -> list[str]:
        kept = [name for name in names if self.touched_by(name).isdisjoint(culprits)]
        # Where no one knows which it is, any half may do.
        return kept if len(kept) < len(names) else self.rng.sample(names, len(names) // 2)

    def _bytes(self, name: str, whole: Measured) -> int:
        functions = whole.functions or {}
        return sum(functions[f].cost for f in self.touched_by(name) if f in functions)
