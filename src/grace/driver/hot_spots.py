"""Reads from a unit's profile which of its functions are worth a race of their own."""

from collections.abc import Mapping

from grace.building.coverage import Coverage, coverage_in
from grace.building.unit import Unit
from grace.core.catalogue import Genes
from grace.core.errors import CommandFailed
from grace.core.recipe import Recipe
from grace.stages.strategy import HotSpots

# Of the unit's work, or of its calls. A gain in a smaller part would be lost in the noise.
_LEAST_SHARE = 0.03
_MOST = 8
_CORE_WORK = 0.95
# Below so many instructions, or with a larger core, a draft is hardly quicker than the whole unit.
_LARGE, _SMALL_CORE = 10_000, 0.4


def hot_spots_of(unit: Unit) -> HotSpots | None:
    """None where it has no profile."""
    if not unit.may_be_profiled or unit.intent.obstacle:
        return None

    def after_running(genes: Genes) -> Coverage:
        return coverage_in(str(unit.builder.file(Recipe(genes), ".bc")), unit.route.toolchain)

    try:
        if not (before := after_running(())).total_work:
            return None
        after = after_running(unit.standard)
    except CommandFailed:
        return None
    callees = {
        name: 2 * after.calls.get(name, 0) > before.calls[name] for name in _leading(before.calls)
    }
    can_be_cut = not (unit.route.is_whole_program or unit.route.writes_side_files)
    return HotSpots(_leading(after.work), callees, _core(after) if can_be_cut else ())


def _core(coverage: Coverage) -> list[str]:
    core, missing = [], _CORE_WORK * coverage.total_work
    for name in _ranking(coverage.work):
        if missing > 0:
            core.append(name)
            missing -= coverage.work[name]
    whole = sum(coverage.lengths.values())
    is_small = sum(coverage.lengths[name] for name in core) <= _SMALL_CORE * whole
    return core if whole >= _LARGE and is_small else []


def _leading(amounts: Mapping[str, int]) -> list[str]:
    least = max(1, _LEAST_SHARE * sum(amounts.values()))
    return [name for name in _ranking(amounts)[:_MOST] if amounts[name] >= least]


def _ranking(amounts: Mapping[str, int]) -> list[str]:
    return sorted(amounts, key=lambda name: (-amounts[name], name))
