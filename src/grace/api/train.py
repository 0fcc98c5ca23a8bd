"""`grace.train`: from a corpus folder to a coreset file."""

import hashlib
import logging
import os
import shlex
import statistics
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grace import config
from grace.api.session import majors_for, missing_extra, open_engine, warn_about_tier
from grace.core import catalogue
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.outcome import Outcome
from grace.core.progress import Progress, silent
from grace.core.queries import Conditions, CountFeatures, Features
from grace.core.trial import Evaluator, Program, Trial
from grace.coreset import shipped
from grace.coreset.format import Coreset, CorpusRecord, Training, write_coreset
from grace.corpus.index import Module, read_index, read_module
from grace.engine.engine import Engine
from grace.toolchain import discovery
from grace.toolchain.probe import usable_genes
from grace.training.plan import ADDITIONS, EMBEDDINGS, PRIORS, Addition, Plan

# A long search on a small corpus only learns that corpus by heart.
_LEAST_EFFORT = 0.25
_FULL_EFFORT_MODULES = 500
_VALIDATED = 100
_NEEDS = {"runtime": ", each a whole program for this machine with `int main(void)`"}
TOOLS = {"size": ("llvm-size",), "cycles": ("llc", "llvm-mca")}

log = logging.getLogger(__name__)


class _Counting:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._lock = threading.Lock()
        self.trials = 0

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        with self._lock:
            self.trials += len(trials)
        return self._evaluator.measure(trials)


def load_programs(engine: Engine, corpus: Path, modules: Sequence[Module]) -> list[Program]:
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


def features_of(engine: Engine, programs: Sequence[Program]) -> list[tuple[int, ...]]:
    features = []
    answers = engine.ask([(program.source, CountFeatures()) for program in programs])
    for program, answer in zip(programs, answers, strict=True):
        if not isinstance(answer, Features):
            raise engine.refusal(program.source, answer)
        features.append(answer.values)
    return features


def _additions(method: str, without: Sequence[str]) -> frozenset[Addition]:
    if method not in ("grace", "paper"):
        raise UsageError(f"the method must be grace or paper, not {method!r}")
    if unknown := set(without) - ADDITIONS - PRIORS:
        known = ", ".join(sorted(ADDITIONS | PRIORS))
        raise UsageError(f"--without takes {known}, not {min(unknown)!r}")
    return frozenset(a for a in ADDITIONS if method == "grace" and a not in without)


def train(
    corpus: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    k: int = 100,
    effort: float | None = None,
    method: str = "grace",
    without: Sequence[str] = (),
    polish: bool = False,
    start_from: str | None = None,
    sequences: int | None = None,
    embedding: str = "learned",
    count_debug: bool = False,
    work_dir: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Coreset:
    """Learn up to `k` sequences from the corpus's training packages. `options` are settings."""
    try:
        from grace.training import trainer
    except ImportError as error:
        raise missing_extra("train", error) from None
    settings = config.load(options)
    if k < 1 or not (effort is None or 0 < effort < float("inf")):
        raise UsageError("-k and --effort must be positive")
    if sequences is not None and sequences < k:
        raise UsageError(f"--sequences cannot be less than -k, which is {k}")
    if embedding not in EMBEDDINGS:
        raise UsageError(f"--embedding takes {', '.join(EMBEDDINGS)}, not {embedding!r}")
    if count_debug and settings.objective != "instcount":
        raise UsageError("--count-debug counts instructions, so it needs --objective instcount")
    additions = _additions(method, without)
    seeds = [entry.genes for entry in shipped.find(start_from).sequences] if start_from else []
    warn_about_tier(settings)
    folder = Path(corpus)
    index = read_index(folder)
    modules = [module for module in index.modules if not module.validation]
    effort = effort or min(1.0, max(_LEAST_EFFORT, round(len(modules) / _FULL_EFFORT_MODULES, 2)))
    if output is not None:
        check_writable(Path(output))
    toolchain = discovery.select(
        settings.llvm, TOOLS.get(settings.objective, ()), majors_for(settings, ())
    )
    standard = catalogue.STANDARD[settings.objective]
    command = ["grace", "train", folder.resolve().name, "-o", Path(output or "coreset.json").name]
    command += ["--objective", settings.objective, "-k", str(k), "--effort", f"{effort:g}"]
    command += ["--method", method, *(["--without", ",".join(without)] if without else [])]
    command += ["--polish"] if polish else []
    command += ["--start-from", Path(start_from).name] if start_from else []
    command += ["--sequences", str(sequences)] if sequences else []
    command += ["--embedding", embedding] if embedding != "learned" else []
    command += ["--count-debug"] if count_debug else []
    command += ["--mcpu", settings.mcpu] if settings.mcpu else []
    command += ["--passes", settings.passes, "--seed", str(settings.seed)]
    command += ["--llvm", str(toolchain.major)]
    held_out = [module for module in index.modules if module.validation]

    conditions = Conditions(
        cpu=settings.mcpu if settings.objective == "cycles" else None, counts_debug=count_debug
    )
    with open_engine(settings, toolchain, Path(work_dir) if work_dir else None) as engine:
        evaluator = _Counting(engine.training_evaluator(settings.objective, conditions))
        progress("measuring baselines", 0, 1)
        board = trainer.scoreboard(evaluator, load_programs(engine, folder, modules), standard)
        progress("measuring baselines", 1, 1)
        if len(board.programs) < max(k, 2):
            raise UsageError(
                f"{folder}: {len(board.programs)} usable modules (.ll or .bc) are too few for "
                f"-k {k}; it takes at least {max(k, 2)}{_NEEDS.get(settings.objective, '')}"
            )
        sources = [program.source for program in board.programs]
        features = features_of(engine, board.programs)
        genes = usable_genes(toolchain, settings.objective, settings.passes)
        plan = Plan(
            genes=genes,
            objective=settings.objective,
            k=k,
            seed=settings.seed,
            effort=effort,
            additions=additions,
            threads=engine.slots,
            polish=polish,
            seeds=tuple(catalogue.restrict(seeds, genes)),
            sequences=sequences,
            priors=PRIORS - set(without),
            embedding=embedding,
        )
        instcount = engine.training_evaluator("instcount")
        entries = trainer.train_sequences(board, features, instcount, plan, progress)
        trials = evaluator.trials

        progress("validating", 0, 1)
        unseen = trainer.scoreboard(evaluator, load_programs(engine, folder, held_out), standard)
        gains = trainer.best_gains(unseen, [entry.genes for entry in entries[: max(k, _VALIDATED)]])
        progress("validating", 1, 1)

    record = CorpusRecord(
        sha256=hashlib.sha256("".join(source.digest for source in sources).encode()).hexdigest(),
        modules=len(sources),
        packages=sorted({module.package for module in modules}),
        held_out=sorted({module.package for module in held_out}),
        commands=index.commands,
    )
    validation = round(float(statistics.fmean(gains)), 3) if gains else None
    [(target, _)] = Counter(p.facts.triple.partition("-")[0] for p in board.programs).most_common(1)
    coreset = Coreset(
        objective=settings.objective,
        target=target or None,
        training=Training(
            shlex.join(command), settings.seed, toolchain.version, record, trials, validation
        ),
        sequences=entries,
    )
    if output is not None:
        write_coreset(Path(output), coreset)
    return coreset
