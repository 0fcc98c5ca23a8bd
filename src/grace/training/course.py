"""One training run on an open engine: measure, breed, validate, and record how it was done."""

import hashlib
import shlex
import statistics
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from grace.core.errors import UsageError
from grace.core.outcome import Outcome
from grace.core.progress import Progress
from grace.core.queries import Conditions
from grace.core.trial import Evaluator, Program, Trial
from grace.coreset.format import Coreset, CorpusRecord, Training
from grace.corpus.index import CorpusModule, Index
from grace.engine.engine import Engine
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain.probe import usable_genes
from grace.training import trainer
from grace.training.programs import load_programs
from grace.training.request import TrainingRequest
from grace.training.scoreboard import Scoreboard

_VALIDATED = 100


class _Counting:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._lock = threading.Lock()
        self.trials = 0

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        with self._lock:
            self.trials += len(trials)
        return self._evaluator.measure(trials)


class Course:
    def __init__(
        self, request: TrainingRequest, engine: Engine, corpus: Path, index: Index
    ) -> None:
        self._request = request
        self._engine = engine
        self._corpus = corpus
        self._index = index
        self._modules = [module for module in index.modules if not module.validation]
        self._held_out = [module for module in index.modules if module.validation]
        objective = request.objective
        cpu = request.settings.mcpu if objective.models_processor else None
        conditions = Conditions(cpu=cpu, counts_debug=request.count_debug)
        self._evaluator = _Counting(
            WorkerEvaluator(engine, objective.name, conditions=conditions, for_training=True)
        )

    def run(self, output: Path, progress: Progress) -> Coreset:
        request, engine, toolchain = self._request, self._engine, self._engine.toolchain
        genes = usable_genes(toolchain, request.objective.aim, request.settings.passes)
        plan = request.plan(genes, len(self._modules), engine.slots)
        progress("measuring baselines", 0, 1)
        board = self._board(self._modules)
        progress("measuring baselines", 1, 1)
        if len(board.programs) < (least := max(plan.k, 2)):
            raise UsageError(
                f"{self._corpus}: {len(board.programs)} usable modules (.ll or .bc) are too few "
                f"for -k {plan.k}; it takes at least {least}{request.objective.corpus_needs}"
            )
        instcount = WorkerEvaluator(engine, "instcount", for_training=True)
        features = engine.features(board.programs)
        entries = trainer.train_sequences(board, features, instcount, plan, progress)
        trials = self._evaluator.trials

        progress("validating", 0, 1)
        validated = [entry.genes for entry in entries[: max(plan.k, _VALIDATED)]]
        gains = trainer.best_gains(self._board(self._held_out), validated)
        progress("validating", 1, 1)

        targets = Counter(program.facts.triple.partition("-")[0] for program in board.programs)
        training = Training(
            command=shlex.join(request.command(self._corpus, output, plan.effort, toolchain.major)),
            seed=plan.seed,
            llvm=toolchain.version,
            corpus=self._corpus_record(board.programs),
            trials=trials,
            validation_gain=round(float(statistics.fmean(gains)), 3) if gains else None,
        )
        target = targets.most_common(1)[0][0] or None
        return Coreset(
            objective=plan.objective.name, target=target, training=training, sequences=entries
        )

    def _board(self, modules: Sequence[CorpusModule]) -> Scoreboard:
        programs = load_programs(self._engine, self._corpus, modules)
        return trainer.scoreboard(self._evaluator, programs, self._request.objective.standard)

    def _corpus_record(self, programs: Sequence[Program]) -> CorpusRecord:
        digests = "".join(program.source.digest for program in programs)
        return CorpusRecord(
            sha256=hashlib.sha256(digests.encode()).hexdigest(),
            modules=len(programs),
            packages=sorted({module.package for module in self._modules}),
            held_out=sorted({module.package for module in self._held_out}),
            commands=self._index.commands,
        )
