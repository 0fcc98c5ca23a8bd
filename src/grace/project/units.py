"""Tunes the units of a build on all cores, and turns their winners into lock entries."""

import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from grace import routes
from grace.building.unit import Terms, Unit
from grace.cc.compiler import identify
from grace.cc.session import Served
from grace.core.errors import CommandFailed, InputError
from grace.core.recipe import Candidate
from grace.driver.result import Result
from grace.lock import Key, LockEntry
from grace.project.campaign import Campaign
from grace.routes.route import Route
from grace.toolchain.objects import code_digest


def entry_of(key: Key, unit: Unit, baseline: int, winner: Candidate | None) -> LockEntry:
    route = unit.route
    return LockEntry(
        *key,
        llvm=route.toolchain.version,
        source_sha256=route.source_digest(),
        baseline=baseline,
        tuned=winner.cost if winner else baseline,
        code=code_digest(unit.builder.file(winner.recipe).read_bytes()) if winner else "",
        needs_lowering=bool(winner) and unit.program.facts.needs_lowering,
        recipe=winner.recipe if winner else None,
        kind=route.lock_kind,
        proven=unit.intent.digest if winner else "",
        pinned=unit.builder.mandate.pinned if winner else (),
        borrowed=unit.borrowed_symbols(winner.recipe) if winner else (),
    )


@dataclass(frozen=True)
class TunedUnit:
    served: Served
    result: Result

    def entry(self, winner: Candidate | None) -> LockEntry:
        return entry_of(self.served.key, self.result.unit, self.result.baseline, winner)

    def entries(self) -> Iterator[LockEntry]:
        """Every way found to beat the baseline, about best first, and no two with equal code."""
        confirmed = [candidate.recipe for candidate in self.result.confirmed]
        codes = set()
        for recipe in [*confirmed, *self.result.contenders] if confirmed else ():
            entry = self.entry(self.result.rebuilt(recipe))
            if entry.recipe and entry.code not in codes:
                codes.add(entry.code)
                yield entry


def route_of(served: Served) -> Route:
    toolchain, _ = identify(served.step.compiler or "", served.step.flags)
    return routes.of_step(served.step, toolchain)


class _TimeShares:
    """Shares the time out by compile time. What one unit leaves unused goes to the rest."""

    def __init__(self, deadline: float | None, units: Sequence[Served], slots: int) -> None:
        self._deadline = deadline
        self._slots = slots
        self._waiting = sum(unit.seconds for unit in units)
        self._running: dict[int, float] = {}
        self._lock = threading.Lock()

    def take(self, unit: Served) -> float | None:
        if self._deadline is None:
            return None
        with self._lock:
            now = time.monotonic()
            self._running.pop(threading.get_ident(), None)
            promised = sum(max(0, end - now) for end in self._running.values())
            left = max(0, self._deadline - now)
            share = unit.seconds / max(self._waiting, unit.seconds)
            seconds = min(left, max(0, left * self._slots - promised) * share)
            self._waiting -= unit.seconds
            self._running[threading.get_ident()] = now + seconds
            return seconds


def tune_units(
    campaign: Campaign, units: Sequence[Served], deadline: float | None, terms: Mapping[Key, Terms]
) -> list[TunedUnit | InputError]:
    if not units:
        return []
    tuning, progress = campaign.tuning, campaign.progress
    slots = min(len(units), tuning.settings.slots)
    shares = _TimeShares(deadline, units, slots)

    def tune(unit: Served) -> TunedUnit | InputError:
        route, name = route_of(unit), unit.key.source
        engine, folder = campaign.engine(route.toolchain), tempfile.mkdtemp(dir=campaign.scratch)
        try:
            result = tuning.tune(
                engine, route, name, Path(folder), budget_s=shares.take(unit), terms=terms[unit.key]
            )
        except (InputError, CommandFailed) as error:
            return InputError.about(name, error)
        return TunedUnit(unit, result)

    threads = ThreadPoolExecutor(slots)
    try:
        slowest_first = sorted(enumerate(units), key=lambda item: -item[1].seconds)
        futures = {number: threads.submit(tune, unit) for number, unit in slowest_first}
        for done, future in enumerate(futures.values()):
            progress("tuning", done, len(units))
            future.result()
        progress("tuning", len(units), len(units))
        return [futures[number].result() for number in range(len(units))]
    except BaseException:
        tuning.interrupted.set()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
