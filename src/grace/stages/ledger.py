"""Every recipe tried on one program, and what it cost."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import cast

from grace.core.catalogue import Genes
from grace.core.outcome import (
    Disqualified,
    Failure,
    Invalid,
    Measured,
    Outcome,
    Outpaced,
    Skipped,
    reason_for,
)
from grace.core.queries import DrawnGraph, FunctionSize, FunctionSizes, TableSaving
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.trial import (
    NEVER,
    Evaluator,
    Excerpt,
    PartEvaluator,
    Program,
    Stop,
    Trial,
    branch_points,
)
from grace.stages.effort import Effort

_RACED_AT_ONCE = 16

log = logging.getLogger(__name__)


class Ledger:
    """`evaluator_until` gives an evaluator that heeds a stop. `rejected` has the disqualified.

    `culprits` has the functions to blame for each recipe that failed, as far as they are known.
    """

    def __init__(self, evaluator_until: Callable[[Stop], Evaluator], program: Program) -> None:
        self.program = program
        self.costs: dict[Recipe, int] = {}
        self.culprits: dict[Recipe, tuple[str, ...]] = {}
        self.evaluations = 0
        self.effort = Effort()
        self.failures = 0
        self.rejected: Counter[Reason] = Counter()
        self._evaluator_until = evaluator_until
        self._tried: set[Recipe] = set()
        self.allow(NEVER)

    def allow(self, stop: Stop, evaluations: int | None = None) -> None:
        """Go on until `stop`, or until there have been that many evaluations in all."""
        self._pace: Callable[[], Stop] = lambda: stop
        self._is_paced = False
        self._most_evaluations = evaluations
        self._was_refused = False

    def follow(self, pace: Callable[[], Stop]) -> None:
        """Go on until the stop that `pace` gives, which is asked anew at each step."""
        self.allow(NEVER)
        self._pace, self._is_paced = pace, True

    @property
    def _stop(self) -> Stop:
        return self._pace()

    @property
    def has_deadline(self) -> bool:
        return self._stop.has_deadline

    @property
    def remaining(self) -> int | None:
        """The evaluations that are left, where they are limited."""
        most = self._most_evaluations
        return None if most is None else max(0, most - self.evaluations)

    @property
    def stopped(self) -> bool:
        self._was_refused = self._was_refused or (self._is_paced and self._stop.reached())
        return self._was_refused or self.remaining == 0

    def measure(self, recipes: Iterable[Recipe]) -> None:
        """Those that are new."""
        self._run(self._trials([recipe for recipe in recipes if recipe not in self._tried]))

    def measure_sequences(self, sequences: Iterable[Genes]) -> None:
        self.measure(map(Recipe, sequences))

    def measure_on_best_stem(self, sequences: Iterable[Genes]) -> None:
        """Each in place of that stem's own, since a sequence can undo its other decisions."""
        stem = self.best_stem().without_tails() if self.costs else Recipe(())
        self.measure(map(stem.with_genes, sequences))

    def measure_head_first(self, recipes: Sequence[Recipe]) -> None:
        """The engine reorders a batch, so under a deadline the first few go by themselves."""
        trials = self._trials([recipe for recipe in recipes if recipe not in self._tried])
        size = 2 if self.has_deadline else len(trials)
        while trials and not self.stopped:
            self._run(trials[:size])
            trials, size = trials[size:], 3 * size

    def measure_by_function(self, recipes: Sequence[Recipe]) -> dict[Recipe, Measured]:
        return self._run(self._trials(recipes, per_function=True))

    def graph(self, recipe: Recipe | None) -> DrawnGraph | None:
        """The call graph after the recipe's stem, or with none before any pass."""
        if isinstance(answer := self._part_evaluator().graph(self.program, recipe), DrawnGraph):
            self.effort.add_graph(recipe, answer.nodes)
            return answer
        self._note_failure(answer)
        return None

    def narrowing_saves(self, recipe: Recipe) -> int:
        """The bytes of data, after the recipe's stem."""
        answer = self._part_evaluator().table_saving(self.program, recipe)
        if isinstance(answer, TableSaving):
            self.effort.add_survey(recipe)
            return answer.data_bytes
        self._note_failure(answer)
        return 0

    def size(self, excerpts: Sequence[Excerpt]) -> list[dict[str, FunctionSize]]:
        """Each excerpt counts as an evaluation. One that fails has no sizes."""
        found = []
        answers = self._part_evaluator().size(self.program, excerpts)
        for excerpt, answer in zip(excerpts, answers, strict=True):
            if not isinstance(answer, Skipped):
                self.evaluations += 1
                self.effort.add_excerpt(excerpt)
            found.append(answer.functions if isinstance(answer, FunctionSizes) else {})
            if not isinstance(answer, FunctionSizes):
                self._note_failure(answer)
        return found

    def _part_evaluator(self) -> PartEvaluator:
        return cast(PartEvaluator, self._evaluator_until(self._stop))

    def _note_failure(self, failure: Failure) -> None:
        if isinstance(failure, Skipped):
            self._was_refused = True
        else:
            self.failures += 1
            log.debug("%s: a part of it: %s", self.program.source.name, failure.reason)

    def best(self) -> Recipe:
        return min(self.costs, key=self._rank)

    def best_stem(self) -> Recipe:
        """The best that gives no function a tail, unless all do."""
        return min(self.costs, key=lambda r: (r.has_tails, self._rank(r)))

    def note(self, step: str) -> None:
        """Log where the search stands after that step."""
        if self.costs and log.isEnabledFor(logging.DEBUG):
            log.debug(
                "%s: after %s and %d trials, the best is %d by %s (effort %.1f)",
                *(self.program.source.name, step, self.evaluations),
                *(self.costs[self.best()], self.best(), self.effort.spent),
            )

    def _rank(self, recipe: Recipe) -> tuple[int, int]:
        return self.costs[recipe], len(recipe.genes)

    def ranking(self) -> list[Recipe]:
        """Best first; of equals, the shorter, then the one that was tried first."""
        return sorted(self.costs, key=self._rank)

    def best_sequences(self) -> list[Genes]:
        """Those of the recipes that give no function a tail, best first."""
        return list(dict.fromkeys(r.genes for r in self.ranking() if not r.has_tails))

    def _trials(self, recipes: Sequence[Recipe], *, per_function: bool = False) -> list[Trial]:
        distinct = list(dict.fromkeys(recipes))[: self.remaining]
        cuts = branch_points(recipe.genes for recipe in distinct)
        return [
            Trial(self.program, recipe=r, cuts=cuts[r.genes], per_function=per_function)
            for r in distinct
        ]

    def _run(self, trials: Sequence[Trial]) -> dict[Recipe, Measured]:
        results = {}
        outcomes = self._evaluator_until(self._stop).measure(trials)
        for trial, outcome in zip(trials, outcomes, strict=True):
            self._was_refused |= isinstance(outcome, Skipped)
            self._count(trial.recipe, outcome)
            if isinstance(outcome, Measured):
                results[trial.recipe] = outcome
                self.costs.setdefault(trial.recipe, outcome.cost)
        return results

    def _count(self, recipe: Recipe, outcome: Outcome, *, is_repeat: bool = False) -> None:
        if isinstance(outcome, Skipped):
            return
        self.evaluations += not is_repeat
        self.effort.add_trial(recipe)
        self._tried.add(recipe)
        if isinstance(outcome, Measured | Outpaced):
            return
        self.failures += 1
        self.culprits[recipe] = outcome.culprits if isinstance(outcome, Invalid) else ()
        name = self.program.source.name
        if isinstance(outcome, Disqualified):
            self.rejected[outcome.reason] += 1
            log.debug("%s: %s: %r", name, recipe, outcome.reason)
        else:
            log.debug("%s: %s: %r: %s", name, recipe, reason_for(outcome), outcome.reason)


class RacingLedger(Ledger):
    """For timings, which compare only within a batch: the leaders run again in each.

    Where the module `may_be_profiled`, a recipe keeps only its last whole pipeline. Each adds the
    profile's call graph to the module, and LLVM refuses a module with two.
    """

    def __init__(
        self,
        evaluator_until: Callable[[Stop], Evaluator],
        program: Program,
        *,
        may_be_profiled: bool = False,
    ) -> None:
        super().__init__(evaluator_until, program)
        self._may_be_profiled = may_be_profiled

    def measure(self, recipes: Iterable[Recipe]) -> None:
        if self._may_be_profiled:
            recipes = dict.fromkeys(recipe.with_one_pipeline() for recipe in recipes)
        super().measure(recipes)

    @property
    def stopped(self) -> bool:
        return self._stop.reached()

    def measure_head_first(self, recipes: Sequence[Recipe]) -> None:
        self.measure(recipes)

    def _run(self, trials: Sequence[Trial]) -> dict[Recipe, Measured]:
        for start in range(0, len(trials), _RACED_AT_ONCE):
            if not self.stopped:
                self._race(trials[start : start + _RACED_AT_ONCE])
        return {}

    def _race(self, newcomers: Sequence[Trial]) -> None:
        leaders, self.costs = self.ranking(), {}
        trials = [*self._trials(leaders), *newcomers]
        outcomes = self._evaluator_until(self._stop).measure(trials)
        for trial, outcome in zip(trials, outcomes, strict=True):
            self._count(trial.recipe, outcome, is_repeat=trial.recipe in leaders)
            if isinstance(outcome, Measured):
                self.costs[trial.recipe] = outcome.cost
