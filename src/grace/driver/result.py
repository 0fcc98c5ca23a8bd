"""What the driver found for one unit, and the record that users get of it."""

import functools
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from grace import gates
from grace.building.unit import Unit
from grace.core import arguments, pipeline, reasons
from grace.core.errors import CommandFailed
from grace.core.reasons import Reason
from grace.core.recipe import Candidate, Recipe
from grace.core.speedup import Speedup
from grace.gates.prototype import Prototype
from grace.gates.significance import Proof
from grace.records import Tuned

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Result:
    """`confirmed` beat the baseline as shipped and passed the gates; the best comes first.

    `contenders` are the best by estimate. `objections` says why a gate stopped a recipe.
    `rejected` counts the candidates that the user's own commands turned down. With an
    `obstacle`, nothing was tried.
    """

    unit: Unit
    baseline: int
    obstacle: Reason | None = None
    confirmed: tuple[Candidate, ...] = ()
    contenders: tuple[Recipe, ...] = ()
    prototypes: Mapping[Recipe, Prototype] = field(default_factory=dict)
    objections: Mapping[Recipe, Reason] = field(default_factory=dict)
    evaluations: int = 0
    failures: int = 0
    rejected: Counter[Reason] = field(default_factory=Counter)
    effort: float = 0
    seconds: float = 0
    speedup: Speedup | None = None

    @property
    def winner(self) -> Candidate | None:
        return self.confirmed[0] if self.confirmed else None

    @property
    def share_of_baseline(self) -> float:
        return self.winner.cost / self.baseline if self.winner else 1

    @property
    def cause(self) -> Reason | None:
        """Why there is no winner, unless nothing beat the baseline or the user's commands spoke."""
        objections = (reason for reason in self.objections.values() if reason not in self.rejected)
        return None if self.confirmed else self.obstacle or next(objections, None)

    def warn_of_cause(self) -> None:
        if cause := self.cause:
            why = cause if self.obstacle else f"its best candidate {cause}"
            log.warning("%s: left untuned: %s. %s", self.unit.name, why, cause.advice)

    @functools.cached_property
    def _built_unit(self) -> Unit:
        return self.unit.afresh()

    def rebuilt(self, recipe: Recipe) -> Candidate | None:
        """The recipe at the cost of its files, whatever the cache said, if it wins and may ship."""
        try:
            cost = self._built_unit.cost(recipe)
            is_fit = cost < self.baseline and not gates.judge_unit(self._built_unit, recipe)
        except CommandFailed:
            return None
        return Candidate(recipe, cost) if is_fit else None

    def after(self, proof: Proof) -> "Result":
        """A timed result, with the figures of the fresh runs in place of those of the race."""
        speedup, objection = proof
        baseline = speedup.baseline_ns if speedup else self.baseline
        if speedup and not objection and self.winner:
            winner = Candidate(self.winner.recipe, speedup.tuned_ns)
            return replace(self, baseline=baseline, confirmed=(winner,), speedup=speedup)
        return replace(self, baseline=baseline, confirmed=())

    def with_rejection(self, reason: Reason | None) -> "Result":
        """Counts a winner that misbehaved at the last. One that is merely not proven did not."""
        if reason in (None, reasons.NOT_PROVEN):
            return self
        rejected = self.rejected + Counter(filter(None, [reason]))
        return replace(self, failures=self.failures + 1, rejected=rejected)

    def with_trials_of(self, other: "Result") -> "Result":
        return replace(
            self,
            evaluations=self.evaluations + other.evaluations,
            failures=self.failures + other.failures,
            rejected=self.rejected + other.rejected,
        )

    def record(self, winner: Candidate | None, output: Path, *, written: bool) -> Tuned:
        unit, route = self.unit, self.unit.route
        lowering, toolchain = unit.program.facts.needs_lowering, route.toolchain
        recipe = unit.resolved(winner.recipe if winner else None)
        has_frames = winner and unit.objective.measures_object
        passes = pipeline.pipeline_text(recipe.genes, toolchain.major, lowering) if recipe else None
        form, cause = arguments.form_of(output), None if winner else self.cause
        by_id: Counter[str] = Counter(reason.id for reason in self.rejected.elements())
        usage = unit.stack_usage(recipe) if winner and unit.stack_limit else None
        deeper = usage.growth_over(unit.stack_usage(None)) if usage else {}
        return Tuned(
            input=unit.name,
            output=str(output) if written else None,
            objective=unit.objective.name,
            llvm=toolchain.version,
            baseline=self.baseline,
            tuned=winner.cost if winner else self.baseline,
            fell_back=winner is None,
            pipeline=passes,
            replay=route.plan(recipe, lowering, route.name_for(output), form, unit.builder.mandate),
            evaluations=self.evaluations,
            failures=self.failures,
            seconds=round(self.seconds, 3),
            stack_growth=unit.stack_growth(recipe) if recipe and has_frames else {},
            speedup=self.speedup if winner else None,
            rejected={reason.label: count for reason, count in self.rejected.items()},
            rejected_ids=dict(by_id),
            reason=cause.id if cause else None,
            stack_depth_growth=deeper,
            stack_unknown=dict(usage.unknown) if usage else {},
        )
