"""The training and held-out modules of a corpus, loaded as training loads them."""

from pathlib import Path

from grace import objectives
from grace.core.queries import Conditions
from grace.core.trial import Program
from grace.corpus.index import read_index
from grace.engine.engine import Engine
from grace.evaluators.workers import WorkerEvaluator
from grace.training import trainer
from grace.training.programs import load_programs
from grace.training.scoreboard import Scoreboard


def split(engine: Engine, corpus: Path, *, validation: bool) -> list[Program]:
    modules = [m for m in read_index(corpus).modules if m.validation == validation]
    return load_programs(engine, corpus, modules)


def held_out_board(
    engine: Engine, corpus: Path, objective: str, *, counts_debug: bool = False
) -> Scoreboard:
    """The board on which training validates a coreset."""
    conditions = Conditions(counts_debug=counts_debug)
    return trainer.scoreboard(
        WorkerEvaluator(engine, objective, conditions=conditions, for_training=True),
        split(engine, corpus, validation=True),
        objectives.find(objective).standard,
    )
