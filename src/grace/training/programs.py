"""Loads the modules of a corpus that can be learnt from."""

import logging
from collections.abc import Sequence
from pathlib import Path

from grace.core.errors import InputError
from grace.core.trial import Program
from grace.corpus.index import CorpusModule, read_module
from grace.engine.engine import Engine

log = logging.getLogger(__name__)


def load_programs(engine: Engine, corpus: Path, modules: Sequence[CorpusModule]) -> list[Program]:
    """The modules that can be learnt from. Each of the others gets a warning."""
    programs = []
    for loaded in engine.load([read_module(corpus, module) for module in modules]):
        if isinstance(loaded, InputError):
            log.warning("skipping %s", loaded)
        elif loaded.facts.optnone_functions == loaded.facts.functions > 0:
            log.warning("skipping %s: every function is marked optnone", loaded.source.name)
        elif loaded.facts.instructions:
            programs.append(loaded)
    return programs
