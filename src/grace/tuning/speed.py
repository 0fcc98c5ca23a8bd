"""The `runtime` search for one unit: build a batch, then race it on the user's workload.

Building and timing never overlap. What the search picks is not yet a result: the fastest of many
noisy timings is partly luck, so the caller confirms it on fresh runs.
"""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.commands import CommandFailed
from grace.core.recipe import Recipe
from grace.core.trial import Stop
from grace.search.genetic import Breeder
from grace.toolchain.objects import code_digest, relocation_digest
from grace.tuning import refine
from grace.tuning.shipping import Shipper
from grace.tuning.timing import Clock, Misbehaved, Workload
from grace.tuning.tuner import Strategy

_LEADERS = 3
_BATCH = 16
_GENERATIONS = 3
_PATIENCE = 8
_PROGRESS = 0.98
# Of the time left, the most that building one batch may take, so that it can still be raced.
_BUILDING_SHARE = 0.6


class SpeedSearch:
    """`stage` makes a built candidate ready to run. `rejected` counts why candidates were out."""

    def __init__(
        self,
        shipper: Shipper,
        strategy: Strategy,
        clock: Clock,
        stage: Callable[[Recipe], Workload],
        threads: int,
        *,
        merge_identical: bool = True,
    ) -> None:
        self.evaluations = 0
        self.rejected: Counter[str] = Counter()
        self._shipper = shipper
        self._strategy = strategy
        self._clock = clock
        self._stage = stage
        self._threads = threads
        self._merge_identical = merge_identical
        self._codes = {self._code(None, Stop())}
        self._leaders: dict[Genes, Workload] = {}
        self._lead = 1.0

    def run(self, stop: Stop) -> list[Recipe]:
        """The candidates that seem faster than the baseline, best first."""
        coreset = [genes for genes in self._strategy.coreset if genes]
        for start in range(0, len(coreset), _BATCH):
            self._try(coreset[start : start + _BATCH], stop)
        if {"ga", "tails"} & set(self._strategy.refinements):
            self._breed(set(coreset), stop)
        return [Recipe(genes) for genes in self._leaders]

    def _breed(self, seen: set[Genes], stop: Stop) -> None:
        rng = random.Random(self._strategy.seed)
        extras = (catalogue.genes()[name] for name in self._strategy.allowed)
        motifs = refine.common_motifs(self._strategy.coreset)
        motifs += [(g.name,) for g in extras if g.is_option or g.tier != "stable"]
        breeder = Breeder(motifs, crossover_rate=0.1)
        has_budget = stop.deadline != float("inf")
        stale = 0
        for _ in itertools.count() if has_budget else range(_GENERATIONS):
            if stop.reached() or stale == _PATIENCE:
                break
            parents, lead = list(self._leaders) or [catalogue.O3], self._lead
            joined = [s for s in _joined(parents) if s not in seen]
            seen.update(joined)
            self._try([*joined, *breeder.brood(parents, _BATCH - len(joined), seen, rng)], stop)
            stale = 0 if self._lead < _PROGRESS * lead else stale + 1

    def _code(self, recipe: Recipe | None, stop: Stop) -> str:
        data = self._shipper.file(recipe, ".o", stop).read_bytes()
        if recipe:
            self._shipper.check_stack(recipe)
        return code_digest(data) + relocation_digest(data)

    def _try(self, sequences: Sequence[Genes], stop: Stop) -> None:
        now = time.monotonic()
        building = Stop(now + (stop.deadline - now) * _BUILDING_SHARE, stop.events)

        def build(genes: Genes) -> str | None:
            limit = time.monotonic() + self._strategy.trial_seconds
            try:
                return (
                    None
                    if building.reached()
                    else self._code(Recipe(genes), Stop(min(limit, stop.deadline)))
                )
            except CommandFailed:
                return None if stop.reached() else ""

        with ThreadPoolExecutor(self._threads) as threads:
            codes = list(threads.map(build, sequences))
        entrants: dict[Genes, Workload] = {}
        for genes, code in zip(sequences, codes, strict=True):
            if code is None or stop.reached():
                continue
            self.evaluations += 1
            try:
                if not code:
                    raise Misbehaved("cannot be built, or exceeds a limit")
                if code not in self._codes or not self._merge_identical:
                    self._codes.add(code)
                    entrants[genes] = self._stage(Recipe(genes))
            except Misbehaved as error:
                self.rejected[str(error)] += 1
        if entrants:
            self._race({**self._leaders, **entrants}, stop)

    def _race(self, entrants: dict[Genes, Workload], stop: Stop) -> None:
        def reject(genes: Genes, reason: str) -> None:
            self.rejected[reason] += 1
            self._leaders.pop(genes, None)

        shares = self._clock.race(entrants, _LEADERS, stop, reject)
        if shares is not None:
            self._leaders = {genes: entrants[genes] for genes, share in shares.items() if share < 1}
            self._lead = min(shares.values(), default=1.0)


def _joined(parents: Sequence[Genes]) -> list[Genes]:
    """Each parent with another's options."""
    pairs = itertools.permutations(parents, 2)
    return list(
        dict.fromkeys(catalogue.normal((*a, *(g for g in b if g[0] == "-"))) for a, b in pairs)
    )
