"""Whether any code of a step comes from a source that `exclude` names."""

import logging
from pathlib import Path

from grace.building.builder import Executor
from grace.core.errors import CommandFailed
from grace.core.scratch import scratch_folder
from grace.exclusion import Exclusion
from grace.routes.route import Route

log = logging.getLogger(__name__)


def holds_excluded_code(route: Route, exclusion: Exclusion) -> bool:
    step = route.step
    file = Path(step.locate(step.name))
    if exclusion.covers(file):
        return True
    try:
        if route.is_whole_program:
            with scratch_folder() as scratch:
                sources = route.merged_sources(Executor(route), str(scratch))
            return any(exclusion.covers_compiled_as(name, [Path(at), file]) for name, at in sources)
        included = route.included_files(Executor(route)) if exclusion.is_in_force_at(file) else []
    except CommandFailed as error:  # reading its module will fail too, and say why
        log.debug("%s: its sources are unknown: %s", step.name, error)
        return False
    return exclusion.covers_included(Path(step.locate(name)) for name in included)
