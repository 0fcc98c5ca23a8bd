"""Deployment for one input: try the coreset, refine its winner, and fall back unless it gains."""

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from grace.config import Refinement
from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.commands import CommandFailed
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import Evaluator, Stop
from grace.tuning import functions, refine
from grace.tuning.ledger import Ledger
from grace.tuning.shipping import Shipper

_CONFIRMATIONS = 3
_CONTENDERS_OF_A_KIND = 4
_QUICK_TAILS = 4
_UNLIMITED = 1 << 30
_PATIENCE = 12
# Under a budget: the share of the time left that goes to the whole module before its functions.
_MODULE_SHARE = 0.55


@dataclass(frozen=True)
class Strategy:
    coreset: Sequence[Genes]
    allowed: Genes
    refinements: tuple[Refinement, ...]
    seed: int
    trial_seconds: float
    thorough: bool = True


class Tuner:
    """`accepts` is the last word on a candidate that beats the baseline."""

    def __init__(
        self,
        shipper: Shipper,
        evaluator_until: Callable[[Stop], Evaluator],
        strategy: Strategy,
        stop: Stop,
        accepts: Callable[[Recipe], bool] = lambda recipe: True,
    ) -> None:
        self.ledger = Ledger(evaluator_until(stop), shipper.program)
        self.confirmed: list[Candidate] = []
        self._shipper = shipper
        self._evaluator_until = evaluator_until
        self._strategy = strategy
        self._stop = stop
        self._accepts = accepts
        self._has_budget = stop.deadline != float("inf")
        self._rng = random.Random(strategy.seed)
        self._motifs = refine.common_motifs(strategy.coreset)
        # A coreset holds few of the options, and none of the risky passes.
        extras = (catalogue.genes()[name] for name in strategy.allowed)
        self._extra_motifs = [(g.name,) for g in extras if g.is_option or g.tier != "stable"]

    @property
    def best(self) -> Candidate | None:
        return min(self.confirmed, key=lambda candidate: candidate.cost, default=None)

    def run(self, shipping_s: float) -> None:
        """`shipping_s` is a guess at the time that building one candidate takes."""
        if not self._shipper.program.facts.functions:
            return
        # llvm-mca gives no figure for a single function, and LLVM 10 cannot mask one.
        is_legacy = self._shipper.route.toolchain.major <= catalogue.LEGACY_MAJOR
        by_function = (
            "functions" in self._strategy.refinements
            and self._shipper.objective != "cycles"
            and not is_legacy
        )
        self._search_until(2 * shipping_s, 1)
        self._try_coreset()
        self._search_until(2 * shipping_s, _MODULE_SHARE if by_function else 1)
        self._refine()
        self._confirm_ranking()
        if by_function and self.ledger.costs and not self._stop.reached():
            self._search_until(4 * shipping_s, 1)
            self._refine_functions()

    def _search_until(self, reserve_s: float, share: float) -> None:
        now = time.monotonic()
        deadline = now + (self._stop.deadline - now - reserve_s) * share
        self.ledger.resume(self._evaluator_until(Stop(deadline, self._stop.events)))

    def _try_coreset(self) -> None:
        trials = self.ledger.trials(self._strategy.coreset)
        # The engine reorders a batch, so under a budget the coreset's head goes by itself first.
        size = 2 if self._has_budget else len(trials)
        while trials and not self.ledger.stopped:
            self.ledger.run(trials[:size])
            trials, size = trials[size:], 3 * size

    def _refine(self) -> None:
        chosen = self._strategy.refinements
        if chosen:
            # Where the coreset loses to the standard pipeline, that is the better start.
            self.ledger.measure([self._shipper.standard])
        if "prefix" in chosen:
            refine.search_prefixes(self.ledger)
        if "ga" in chosen:
            refine.search_locally(self.ledger, self._rng)
        if "tails" in chosen:
            motifs = self._motifs[: refine.TAIL_MOTIFS]
            refine.grow_tail(self.ledger, [*motifs, *self._extra_motifs])
        if "ga" in chosen:
            # The paper's search stays within the winner's own passes. Others find much more.
            motifs = [*self._motifs, *self._extra_motifs]
            generations = _UNLIMITED if self._has_budget else refine.WIDE_GENERATIONS
            refine.search_locally(self.ledger, self._rng, motifs, generations, _PATIENCE)

    def _refine_functions(self) -> None:
        best, thorough = self.best, self._strategy.thorough
        recipe = functions.choose_per_function(
            self.ledger,
            best.recipe.genes if best else self.ledger.ranking()[0],
            self._strategy.coreset,
            [*self._motifs, *self._extra_motifs],
            self._rng,
            _UNLIMITED if self._has_budget else functions.ROUNDS if thorough else 0,
            functions.BORROWED_TAILS if thorough else _QUICK_TAILS,
        )
        if recipe and not (best and best.recipe == recipe):
            self._confirm(recipe)

    def contenders(self) -> list[Genes]:
        """Best first. The very best are mostly variants of one another and fail together, so the
        best with no risky gene and the best of the coreset itself are among them too."""
        ranking, known = self.ledger.ranking(), catalogue.genes()
        kinds = (
            ranking,
            [genes for genes in ranking if all(known[g].tier == "stable" for g in genes)],
            [genes for genes in ranking if genes in self._strategy.coreset],
        )
        chosen = {genes for kind in kinds for genes in kind[:_CONTENDERS_OF_A_KIND]}
        return [genes for genes in ranking if genes in chosen]

    def _confirm_ranking(self) -> None:
        """Build the best few, for as long as the next one's estimate could still win."""
        error = 0
        confirmations = 0
        for genes in self.contenders():
            estimate = self.ledger.costs[genes]
            to_beat = self.best.cost if self.best else self._shipper.baseline
            is_blind = not confirmations and self._shipper.estimates_are_biased
            if confirmations == _CONFIRMATIONS or (estimate + error >= to_beat and not is_blind):
                break
            if (cost := self._confirm(Recipe(genes))) is not None:
                confirmations += 1
                if self._shipper.estimates_are_biased:
                    error = cost - estimate if confirmations == 1 else min(error, cost - estimate)
            if self._stop.reached():
                break

    def _confirm(self, recipe: Recipe) -> int | None:
        # Ctrl-C asks for the best so far, so only the clock may cut shipping short.
        limit = time.monotonic() + 4 * self._strategy.trial_seconds
        stop = Stop(min(self._stop.deadline, limit))
        try:
            cost = self._shipper.cost(recipe, stop)
            if cost < self._shipper.baseline:
                self._shipper.check_stack(recipe)
                if not self._accepts(recipe):
                    raise CommandFailed("rejected")
                self.confirmed.append(Candidate(recipe, cost))
        except CommandFailed:
            self.ledger.failures += not stop.reached()
            return None
        return cost
