"""Tunes one unit: search, build the best few as they would ship, and let the gates judge them."""

import hashlib
import logging
import time
from dataclasses import replace

from grace import gates
from grace.building.unit import Unit
from grace.core import catalogue
from grace.core.errors import CommandFailed
from grace.core.limits import Limits
from grace.core.reasons import Reason
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import NEVER, Stop
from grace.driver.racing import Racing
from grace.driver.result import Result
from grace.driver.schedule import Budget, run_stages
from grace.gates.prototype import Prototype, Testbed
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy

_CONFIRMATIONS = 3
_CONTENDERS_OF_A_KIND = 4
# With time for fewer builds of a whole unit, the coreset would leave none for its hot functions.
_AMPLE_BUILDS = 60
# Restarting a worker that the deadline cut off, and starting the tools.
_SHIPPING_OVERHEAD_S = 0.12

log = logging.getLogger(__name__)


class Driver:
    """With a `testbed` the program gates apply too. A timed objective needs one with a clock."""

    def __init__(
        self,
        unit: Unit,
        testbed: Testbed | None,
        limits: Limits,
        threads: int,
    ) -> None:
        self._unit = unit
        self._testbed = testbed
        source = unit.program.source.data
        self._build_seconds = limits.seconds_to_build(source)
        self._is_timed = unit.objective.is_timed
        self._confirmed: list[Candidate] = []
        # For each recipe that was built: its cost less its estimate, or None if it cannot ship.
        self._errors: dict[Recipe, int | None] = {}
        self._verdicts: dict[bytes, Reason | None] = {}
        self._objections: dict[Recipe, Reason] = {}
        self._prototypes: dict[Recipe, Prototype] = {}
        self._racing: Racing | None = None
        self._ledger: Ledger
        if self._is_timed:
            assert testbed and testbed.clock
            self._racing = Racing(unit, testbed, threads, limits.seconds_for(source))
            self._ledger, self._baseline = self._racing.ledger, testbed.clock.nanoseconds
        else:
            self._ledger, self._baseline = self._estimating()

    def run(self, strategy: Strategy, stop: Stop, started: float) -> Result:
        """`started` is when the work on this unit began, which tells how long a build takes.

        A later call goes on from where this one ends.
        """
        unit, ledger = self._unit, self._ledger
        self._strategy = strategy
        self._has_built = False
        if self._is_timed:  # a timing compares only with those of its own race
            self._confirmed.clear()
            self._errors.clear()
        log.debug("%s: the baseline costs %d %s", unit.name, self._baseline, unit.objective.measure)
        build_s = time.monotonic() - started + _SHIPPING_OVERHEAD_S
        # A timed candidate is built already. Ctrl-C asks for the best so far, so it ends no build.
        shipping_s = 0 if self._is_timed else build_s
        self._stop = NEVER if self._is_timed else stop
        # With no time to build one candidate, there is none to prove the route either.
        is_worth_it = unit.program.facts.functions and time.monotonic() + shipping_s < stop.deadline
        obstacle = unit.obstacle if is_worth_it else unit.intent.obstacle
        if is_worth_it and not obstacle:
            if self._racing and not stop.reached() and self._racing.start_drafting(strategy):
                shipping_s, self._stop = build_s, Stop(stop.deadline)  # a draft does not ship
                if time.monotonic() + _AMPLE_BUILDS * build_s > stop.deadline:
                    self._strategy = strategy.confined_to_hot_functions()
            run_stages(self._strategy, ledger, Budget(stop, shipping_s=shipping_s), self._confirm)
            winner = self._confirm()
            log.debug(
                "%s: %s", unit.name, f"{winner} wins" if winner else "nothing beat the baseline"
            )
        return Result(
            unit=unit,
            baseline=self._baseline,
            obstacle=obstacle,
            confirmed=tuple(sorted(self._confirmed, key=lambda candidate: candidate.cost)),
            contenders=tuple(self._contenders()),
            prototypes=self._prototypes,
            objections=self._objections,
            evaluations=ledger.evaluations,
            failures=ledger.failures,
            rejected=ledger.rejected,
            effort=ledger.effort.spent,
            seconds=time.monotonic() - started,
        )

    def _estimating(self) -> tuple[Ledger, int]:
        unit = self._unit
        baseline = unit.cost(None)
        evaluator = unit.evaluator()
        return Ledger(lambda stop: replace(evaluator, stop=stop), unit.program), baseline

    def _contenders(self) -> list[Recipe]:
        """Best first. The very best are mostly variants of one another and fail together, so the
        best with no risky gene and the best of the coreset itself are among them too."""
        ranking, known = self._ledger.ranking(), catalogue.genes()
        coreset = set(map(Recipe, self._strategy.opening))
        kinds = (
            ranking,
            [r for r in ranking if all(known[gene].tier == "stable" for gene in r.all_genes)],
            [r for r in ranking if r in coreset],
        )
        chosen = {recipe for kind in kinds for recipe in kind[:_CONTENDERS_OF_A_KIND]}
        return [recipe for recipe in ranking if recipe in chosen]

    def _confirm(self) -> Recipe | None:
        """Build the best few, for as long as the next one's estimate could still win."""
        # The workers miss what clang's flags or further iterations add, about equally for all.
        is_biased = not (self._is_timed or self._unit.objective.counts_instructions)
        contenders = self._contenders()
        confirmations = 0
        for recipe in (r for r in contenders if r not in self._errors):
            errors = [error for error in self._errors.values() if error is not None]
            error = min(errors, default=0) if is_biased else 0
            to_beat = min((c.cost for c in self._confirmed), default=self._baseline)
            is_blind = is_biased and (not errors or recipe == contenders[0])
            if self._ledger.costs[recipe] + error >= to_beat and not is_blind:
                break
            confirmations += self._examine(recipe)
            if confirmations == _CONFIRMATIONS or self._stop.reached():
                break
        return min(self._confirmed, key=lambda c: c.cost).recipe if self._confirmed else None

    def _examine(self, recipe: Recipe) -> bool:
        """Whether the recipe could ship, be it better than the baseline or not."""
        unit, estimate = self._unit, self._ledger.costs[recipe]
        # Until one has been built, to end late is better than to lose the whole search.
        is_promising = estimate < self._baseline or not self._stop.reached()
        is_last_chance = is_promising and not self._has_built
        self._has_built = True
        deadline = float("inf") if is_last_chance else self._stop.deadline
        stop = Stop(min(deadline, time.monotonic() + self._build_seconds))
        self._errors[recipe] = None
        try:
            cost = estimate if self._is_timed else unit.cost(recipe, stop)
            log.debug("%s: %s: estimated at %d, ships at %d", unit.name, recipe, estimate, cost)
            wins = cost < self._baseline
            objection = (
                (gates.judge_unit(unit, recipe, stop) or self._try_out(recipe)) if wins else None
            )
        except CommandFailed as error:
            log.debug("%s: %s: cannot be built: %s", unit.name, recipe, error)
            self._ledger.failures += not stop.reached()
            return False
        if objection:
            self._objections[recipe] = objection
            self._ledger.failures += 1
            return False
        self._errors[recipe] = cost - estimate
        self._confirmed += [Candidate(recipe, cost)] * wins
        return True

    def _try_out(self, recipe: Recipe) -> Reason | None:
        """The program gates' verdict, which holds for every recipe that gives the same object."""
        if not self._testbed:
            return None
        digest = hashlib.sha256(self._unit.builder.file(recipe).read_bytes()).digest()
        prototype = self._prototypes[recipe] = self._testbed.prototype(recipe)
        if digest not in self._verdicts:
            self._verdicts[digest] = reason = gates.judge_program(prototype)
            self._ledger.rejected.update(filter(None, [reason]))
        return self._verdicts[digest]
