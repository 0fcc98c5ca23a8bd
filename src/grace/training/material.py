"""A corpus as training uses it: programs on scoreboards, and a count of their trials."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

from grace.core.errors import UsageError
from grace.core.outcome import Outcome
from grace.core.queries import Conditions
from grace.core.trial import Evaluator, Program, Trial
from grace.coreset.format import CorpusRecord
from grace.corpus.index import CorpusModule, Index
from grace.engine.engine import Engine
from grace.evaluators.workers import WorkerEvaluator
from grace.training import trainer
from grace.training.programs import load_programs
from grace.training.request import TrainingRequest
from grace.training.scoreboard import Scoreboard


class _Counting:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._lock = threading.Lock()
        self.trials = 0

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        with self._lock:
            self.trials += len(trials)
        return self._evaluator.measure(trials)


class Material:
    """`modules` are trained on, and `held_out` are only scored."""

    def __init__(
        self, request: TrainingRequest, engine: Engine, corpus: Path, index: Index
    ) -> None:
        self.corpus = corpus
        self.modules = [module for module in index.modules if not module.validation]
        self.held_out = [module for module in index.modules if module.validation]
        self._engine = engine
        self._commands = index.commands
        objective = request.objective
        self._standard = objective.standard
        cpu = request.settings.mcpu if objective.models_processor else None
        conditions = Conditions(cpu=cpu, counts_debug=request.count_debug)
        self._uncounted = WorkerEvaluator(
            engine, objective.name, conditions=conditions, for_training=True
        )
        self._counted = _Counting(self._uncounted)

    @property
    def trials(self) -> int:
        """Those on the training boards so far."""
        return self._counted.trials

    def programs(self, modules: Sequence[CorpusModule]) -> list[Program]:
        return load_programs(self._engine, self.corpus, modules)

    def training_board(self) -> Scoreboard:
        return trainer.scoreboard(self._counted, self.programs(self.modules), self._standard)

    def held_out_board(self) -> Scoreboard:
        return trainer.scoreboard(self._uncounted, self.programs(self.held_out), self._standard)

    def both_boards(self) -> tuple[Scoreboard, Scoreboard]:
        if not (board := self.training_board()).programs:
            raise UsageError(f"{self.corpus}: holds no usable module (.ll or .bc)")
        return board, self.held_out_board()

    def record(self, programs: Sequence[Program]) -> CorpusRecord:
        digests = "".join(program.source.digest for program in programs)
        return CorpusRecord(
            sha256=hashlib.sha256(digests.encode()).hexdigest(),
            modules=len(programs),
            packages=sorted({module.package for module in self.modules}),
            held_out=sorted({module.package for module in self.held_out}),
            commands=self._commands,
        )
