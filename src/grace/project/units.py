"""One unit of a build under search: loaded once, searched in turns, and ready to be locked."""

import functools
import logging
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grace import stages
from grace.building.unit import Terms, Unit
from grace.cc.session import Served
from grace.core import catalogue, reasons
from grace.core.errors import CommandFailed
from grace.core.limits import Limits
from grace.core.recipe import Candidate, Recipe
from grace.core.trial import Stop
from grace.core.yields import Curve
from grace.driver.incumbent import is_as_locked, revived
from grace.driver.pacing import expected
from grace.driver.result import Result
from grace.lock import LockEntry
from grace.project.campaign import Campaign
from grace.project.serving import entry_of, route_of
from grace.records import Tuned

# A recipe replaces the locked one if it saves this share of the unit, within these bytes.
_CLEAR_SHARE, _CLEAR_BYTES = 0.005, (8, 64)
# In trials: what a turn spends besides searching, and what the guide's word weighs.
_TURN_OVERHEAD, _GUIDES_WEIGHT = 5, 8
_LEAST_TRIAL_S = 0.02
# A turn that ends so many loads before its deadline has ended by itself.
_SPARE_LOADS = 5

log = logging.getLogger(__name__)


class UnitSearch:
    """Making one loads the unit, and tries its locked recipe.

    It `is_unchanged` if that gives the locked code, and `is_settled` once a turn that had time
    enough, and every refinement, has found nothing.
    """

    def __init__(self, campaign: Campaign, served: Served, terms: Terms) -> None:
        start, tuning, route = time.monotonic(), campaign.tuning, route_of(served)
        engine, folder = campaign.engine(route.toolchain), tempfile.mkdtemp(dir=campaign.scratch)
        unit = Unit.load(engine, route, tuning.objective, served.key.source, Path(folder), terms)
        self.served = served
        self.result = Result(unit=unit, baseline=unit.cost(None), obstacle=unit.intent.obstacle)
        self.turns = 0
        self.was_cut_short = False
        self.is_settled = not unit.program.facts.functions or bool(self.result.obstacle)
        self._campaign = campaign
        self._load_s = time.monotonic() - start
        self._searched_s = 0.0
        self._locked = campaign.archive.entry_for(served, campaign.build)
        self._incumbent = self._revived()
        self._driver = tuning.driver(unit)
        self._strategy = tuning.strategy(unit)
        self.result = replace(self.result, seconds=time.monotonic() - start)

    def _revived(self) -> Candidate | None:
        entry, unit, settings = self._locked, self.result.unit, self._campaign.tuning.settings
        if not entry or not entry.recipe or unit.obstacle:
            return None
        known, major = catalogue.genes(), unit.route.toolchain.major
        genes = (known.get(name) for name in entry.recipe.all_genes)
        if not all(gene and gene.is_offered(major, settings.passes) for gene in genes):
            return None
        seconds = Limits(settings.trial_seconds).seconds_to_build(unit.program.source.data)
        try:
            return revived(self.result, entry, Stop(time.monotonic() + seconds), is_trusted=False)
        except CommandFailed as error:
            log.debug("%s: its locked recipe cannot be built: %s", unit.name, error)
            return None

    @functools.cached_property
    def is_unchanged(self) -> bool:
        entry, unit = self._locked, self.result.unit
        if not entry or entry.baseline != self.result.baseline:
            return False
        if self._incumbent:
            return is_as_locked(unit, self._incumbent.recipe, entry)
        return not entry.recipe and entry.llvm == unit.route.toolchain.version

    @property
    def is_edited(self) -> bool:
        """Whether it is new, or its code has changed by more than a time stamp."""
        entry = self._locked
        now = (self.result.baseline, self.result.unit.route.source_digest())
        return not entry or now != (entry.baseline, entry.source_sha256)

    @property
    def was_searched(self) -> bool:
        return bool(self._locked and self._locked.searched) and self.is_unchanged

    @property
    def was_searched_alike(self) -> bool:
        digest = self._campaign.search_digest
        return bool(self._locked and self._locked.searched == digest) and self.is_unchanged

    @property
    def saving(self) -> int:
        best = self._candidates()[:1]
        return self.result.baseline - best[0].cost if best else 0

    @property
    def trial_s(self) -> float:
        if self.result.effort < _TURN_OVERHEAD:
            return max(_LEAST_TRIAL_S, 0.6 * self.served.seconds)
        return max(_LEAST_TRIAL_S, self._searched_s / (self.result.effort + _TURN_OVERHEAD))

    def prospect(self) -> Curve:
        """The bytes that more seconds are likely to save, by the guide and the record so far."""
        strategy, result, trial_s = self._strategy, self.result, self.trial_s
        size, length = result.baseline, result.unit.program.facts.instructions
        curves = [
            expected(strategy, s, size, length) for s in stages.chosen_by(strategy.refinements)
        ]
        scale = sum(curve.scale for curve in curves)
        knee = scale / (sum(curve.scale / curve.knee for curve in curves) or 1)
        whole = Curve(scale, max(knee, 1))
        start = self._incumbent.cost if self._incumbent else size
        gained = max(0, start - result.winner.cost) if result.winner else 0
        assumed = whole.saving(_GUIDES_WEIGHT) or 1
        luck = (gained + assumed) / (whole.saving(result.effort) + assumed)
        knee_s = (whole.knee + result.effort) * trial_s
        return Curve(
            scale * luck * (not self.is_settled), knee_s, overhead=_TURN_OVERHEAD * trial_s
        )

    def take_turn(self, deadline: float, *, is_quick: bool) -> None:
        """Go on from the best so far."""
        tuning, unit, start = self._campaign.tuning, self.result.unit, time.monotonic()
        # Neither a later turn nor a later run may repeat the random moves of an earlier one.
        strategy = replace(
            self._strategy,
            seed=self._strategy.seed + self.saving + max(0, self.turns - 1),
            incumbent=self._incumbent.recipe if self._incumbent else None,
        )
        if is_quick:
            strategy = strategy.quickened(tuning.objective.quick_top(unit.program.facts.triple))
        before, seconds = self.result, self.result.seconds
        with unit.engine.client():
            stop = Stop(deadline, (tuning.interrupted,))
            result = self._driver.run(strategy, stop, start - self._load_s)
        self._searched_s += (taken := time.monotonic() - start)
        self.result = replace(result, seconds=seconds + taken)
        self.turns += 1
        spare_s = deadline - time.monotonic()
        self.was_cut_short = spare_s < max(taken / 2, _SPARE_LOADS * (self._load_s + self.trial_s))
        is_stuck = result.confirmed[:1] == before.confirmed[:1] and not self.was_cut_short
        is_spent = is_stuck and not is_quick and not strategy.postponed
        self.is_settled = bool(result.obstacle) or is_spent
        if not (is_quick or self.was_cut_short):
            self._strategy = self._strategy.widened()

    def _candidates(self) -> list[Candidate]:
        """Best first, but that the locked one leads unless it is clearly beaten."""
        found, incumbent = list(self.result.confirmed), self._incumbent
        if not incumbent:
            return found
        least, most = _CLEAR_BYTES
        clear = min(max(_CLEAR_SHARE * incumbent.cost, least), most)
        margin = 1 if self._campaign.needs_every_byte else clear
        ahead = [candidate for candidate in found if candidate.cost <= incumbent.cost - margin]
        return [*ahead, incumbent, *found[len(ahead) :]]

    def entry(self, winner: Candidate | None) -> LockEntry:
        # A search that changes nothing must not show in the lock file's diff.
        locked = self._locked
        is_kept = locked and self.is_unchanged and locked.recipe == (winner and winner.recipe)
        searched = locked.searched if locked and is_kept else self._campaign.search_digest
        if not (self.turns or is_kept):
            searched = ""
        return entry_of(self.served.key, self.result.unit, self.result.baseline, winner, searched)

    def entries(self) -> Iterator[LockEntry]:
        """Every way found to beat the baseline, about best first, and no two with equal code."""
        confirmed = [candidate.recipe for candidate in self._candidates()]
        codes = set()
        for recipe in [*confirmed, *self.result.contenders] if confirmed else ():
            entry = self.entry(self.result.rebuilt(recipe))
            if entry.recipe and entry.code not in codes:
                codes.add(entry.code)
                if self._is_repeatable(entry.recipe):
                    yield entry

    def _is_repeatable(self, recipe: Recipe) -> bool:
        """In a whole program, one function that varies spoils the replay of all."""
        unit = self.result.unit
        if not unit.route.is_whole_program or unit.builder.is_repeatable(recipe):
            return True
        log.warning(
            "%s: a recipe is left out, since LLVM gives other code for it each time", unit.name
        )
        return False

    def record(self, entry: LockEntry) -> Tuned:
        result = self.result
        winner = Candidate(entry.recipe, entry.tuned) if entry.recipe else None
        if self.was_cut_short and not result.evaluations and not result.obstacle:
            result = replace(result, obstacle=reasons.OUT_OF_TIME)
        elif not winner:
            result.warn_of_cause()
        return result.record(winner, self.served.output, written=True)
