"""Stages: the ways to improve on the best recipe so far, a file each.

A stage asks a ledger for costs, and knows nothing of files, processes or clocks.
"""

import importlib
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grace.stages.stage import Stage

_ALWAYS: tuple[str, ...] = ()
# In the order in which they run, each with the names in the setting `refine` that choose it.
_STAGES = {
    "coreset.TryCoreset": _ALWAYS,
    "standard.TryStandard": _ALWAYS,
    "tables.NarrowTables": ("tables",),
    "prefix.TryPrefixes": ("prefix",),
    "join.JoinSequences": ("join",),
    "genetic.BreedLocally": ("ga",),
    "append.AppendGreedily": ("append",),
    "genetic.BreedWidely": ("ga",),
    "leaders.BreedLeaders": ("ga", "append"),
    "raced_options.RaceOptions": ("options",),
    "hot.RaceHotFunctions": ("functions", "inlining"),
    "inlining.DecideInlining": ("inlining",),
    "options.ChooseOptions": ("options",),
    "tails.ClimbByFunction": ("functions",),
    "functions.ChoosePerFunction": ("functions",),
}
REFINEMENTS = tuple(dict.fromkeys(name for names in _STAGES.values() for name in names))
FORMER_NAMES = {"tails": "append"}


def chosen_by(refinements: Collection[str]) -> "list[type[Stage]]":
    paths = (p for p, names in _STAGES.items() if not names or set(names) & set(refinements))
    return [
        getattr(importlib.import_module(f"{__name__}.{module}"), name)
        for module, name in (path.split(".") for path in paths)
    ]
