"""Whether any code of a step comes from a source that `exclude` names."""

import logging
from pathlib import Path

from grace.building.builder import Executor
from grace.core.errors import CommandFailed
from grace.core.reasons import Reason
from grace.core.scratch import scratch_folder
from grace.exclusion import Exclusion
from grace.routes.route import Route

log = logging.getLogger(__name__)


def exclusion_of(route: Route, exclusion: Exclusion) -> Reason | None:
    step = route.step
    file = Path(step.locate(step.name))
    if exclusion.covers(file):
        return route.when_excluded
    try:
        if route.intent(Executor(route)).obstacle:  # it is not tuned, so run no more of it
            return None
        if route.is_whole_program:
            with scratch_folder() as scratch:
                sources = route.merged_sources(Executor(route), str(scratch))
            exact = {name for name, _ in sources if Path(name).is_absolute()}
            others = ((name, [Path(at), file]) for name, at in sources if name not in exact)
            is_held = exclusion.covers(*map(Path, exact)) or any(
                exclusion.covers_compiled_as(*other) for other in others
            )
            return route.when_holding_excluded if is_held else None
        included = route.included_files(Executor(route)) if exclusion.is_in_force_at(file) else []
    except CommandFailed as error:  # reading its module will fail too, and say why
        log.debug("%s: its sources are unknown: %s", step.name, error)
        return None
    is_excluded = exclusion.covers_included(Path(step.locate(name)) for name in included)
    return route.when_excluded if is_excluded else None
