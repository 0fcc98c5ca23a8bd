"""Objectives: what is measured, a file each, with its baseline, meters, tools and defaults."""

import functools
import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grace.objectives.objective import Objective

# Each is the class of that name in the file of that name, loaded when it is chosen.
_OBJECTIVES = {
    "size": "Size",
    "instcount": "InstructionCount",
    "cycles": "Cycles",
    "runtime": "Runtime",
}
NAMES = tuple(_OBJECTIVES)
DEFAULT = NAMES[0]


@functools.cache
def find(name: str) -> "Objective":
    module = importlib.import_module(f"{__name__}.{name}")
    objective: Objective = getattr(module, _OBJECTIVES[name])()
    return objective
