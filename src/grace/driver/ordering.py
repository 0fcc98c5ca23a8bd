"""Which sequences of a coreset a unit tries, and in which order."""

import functools
import logging

from grace.building.unit import Unit
from grace.config import Settings
from grace.core.catalogue import Genes
from grace.core.queries import CountFeatures, Features
from grace.coreset.format import Coreset

_LEADING = 6

log = logging.getLogger(__name__)


@functools.cache
def _warn_once(count: int) -> None:
    log.warning(
        "the coreset has no picker, so --pick takes its first %d sequences; "
        "`grace train --picker` adds one",
        count,
    )


def sequences_for(unit: Unit, coreset: Coreset, settings: Settings, top: int | None) -> list[Genes]:
    """`top` is the command's own limit. Unasked, a picker orders only a search that may be cut."""
    sequences = coreset.bare_sequences[: settings.top]
    count, picker = settings.pick or settings.top or top, coreset.picker
    if settings.pick and not picker:
        _warn_once(settings.pick)
    # It has seen no whole program, and counting the features of one takes long.
    may_lead = (top or settings.budget) and not settings.top and not unit.route.is_whole_program
    if picker and (settings.pick or (picker.leads and may_lead)):
        [answer] = unit.engine.ask([(unit.program.source, CountFeatures())])
        if isinstance(answer, Features):
            picked = picker.pick(answer.values, settings.pick or _LEADING, len(sequences))
            log.debug("%s: the picker chooses %s", unit.name, [number + 1 for number in picked])
            rest = (genes for number, genes in enumerate(sequences) if number not in picked)
            sequences = [*(sequences[number] for number in picked), *rest]
    return sequences[:count]
