"""Tunes the units of a build on all cores, and turns their winners into lock entries."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from grace.api.run import Run, Search
from grace.api.session import open_engine
from grace.cc.compiler import identify
from grace.cc.session import Served
from grace.core.commands import CommandFailed
from grace.core.errors import InputError
from grace.core.progress import Progress
from grace.core.recipe import Candidate, Recipe
from grace.engine.engine import Engine
from grace.lock import Entry, Key, source_digest
from grace.toolchain.clang import Unit
from grace.toolchain.linking import route_type
from grace.toolchain.model import Toolchain
from grace.toolchain.objects import code_digest
from grace.toolchain.route import Route
from grace.tuning.shipping import Shipper, Terms


def entry_of(served: Served, shipper: Shipper, winner: Candidate | None) -> Entry:
    return Entry(
        *served.key,
        llvm=shipper.route.toolchain.version,
        source_sha256="" if served.kind == "link" else source_digest(shipper.route.unit.path),
        baseline=shipper.baseline,
        tuned=winner.cost if winner else shipper.baseline,
        code=code_digest(shipper.file(winner.recipe, ".o").read_bytes()) if winner else "",
        needs_lowering=bool(winner) and shipper.program.facts.needs_lowering,
        recipe=winner.recipe if winner else None,
        kind=served.kind,
    )


@dataclass(frozen=True)
class TunedUnit:
    served: Served
    search: Search

    def entry(self, winner: Candidate | None) -> Entry:
        return entry_of(self.served, self.search.shipper, winner)

    def entries(self) -> Iterator[Entry]:
        """Every way found to beat the baseline, about best first, and no two with equal code."""
        tuner, shipper = self.search.tuner, self.search.shipper
        recipes = [c.recipe for c in sorted(tuner.confirmed, key=lambda c: c.cost)]
        codes = set()
        for recipe in [*recipes, *map(Recipe, tuner.contenders() if recipes else [])]:
            with contextlib.suppress(CommandFailed):
                entry = self.entry(shipper.candidate(recipe))
                if entry.recipe and entry.code not in codes:
                    codes.add(entry.code)
                    yield entry


def route_of(served: Served) -> Route:
    compiler = str(Path(served.directory, served.compiler))
    toolchain, _ = identify(compiler, served.flags)
    way = route_type(served.kind)
    return way(toolchain, Unit(served.source, served.flags, Path(served.directory)), compiler)


class Start(NamedTuple):
    """What a unit has to beat, if that is at hand, and on which terms."""

    baseline: bytes | None = None
    terms: Terms | None = None


class _Budget:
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
    run: Run,
    units: Sequence[Served],
    deadline: float | None,
    scratch: Path,
    stack: contextlib.ExitStack,
    progress: Progress,
    starts: Mapping[Key, Start] | None = None,
) -> list[TunedUnit | InputError]:
    """The engines stay open on `stack`, since a failed check asks them for the next best."""
    if not units:
        return []
    routes = {unit: route_of(unit) for unit in units}
    engines: dict[Toolchain, Engine] = {}
    for toolchain in dict.fromkeys(route.toolchain for route in routes.values()):
        engines[toolchain] = stack.enter_context(open_engine(run.settings, toolchain))
    slots = min(len(units), run.settings.slots)
    budget = _Budget(deadline, units, slots)

    def tune(number: int, unit: Served) -> TunedUnit | InputError:
        folder = scratch / f"{unit.kind}{number}"
        folder.mkdir()
        route, name = routes[unit], unit.key.source
        baseline, terms = (starts or {}).get(unit.key, Start())
        try:
            search = run.search(
                engines[route.toolchain],
                route,
                name,
                folder,
                budget_s=budget.take(unit),
                baseline_object=baseline,
                terms=terms,
            )
        except (InputError, CommandFailed) as error:
            return InputError.about(name, error)
        return TunedUnit(unit, search)

    threads = ThreadPoolExecutor(slots)
    try:
        slowest_first = sorted(enumerate(units), key=lambda item: -item[1].seconds)
        futures = {number: threads.submit(tune, number, unit) for number, unit in slowest_first}
        for done, future in enumerate(futures.values()):
            progress("tuning", done, len(units))
            future.result()
        progress("tuning", len(units), len(units))
        return [futures[number].result() for number in range(len(units))]
    except BaseException:
        run.interrupted.set()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
