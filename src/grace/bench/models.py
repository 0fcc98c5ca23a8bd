"""Trains the learned methods on a corpus, and keeps each one's model in a JSON file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from threadpoolctl import threadpool_limits

from grace import config, objectives
from grace.bench import registry
from grace.bench.method import Lessons, Method
from grace.core.catalogue import Genes
from grace.core.errors import UsageError
from grace.core.files import check_writable, read_json, write_atomically
from grace.core.progress import Progress, silent
from grace.core.queries import Conditions
from grace.corpus.index import read_index
from grace.engine.opening import open_engine, select_toolchain
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain.probe import usable_genes
from grace.training.programs import load_programs
from grace.training.trainer import scoreboard

FORMAT = 1
_SHIPPED = Path(__file__).with_name("data")


class ModelFile(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    objective: str
    llvm: str
    genes: Genes
    corpus: list[str]
    effort: float
    seed: int
    model: msgspec.Raw


def path_of(folder: Path, name: str) -> Path:
    stem = re.sub(r"[^\w.-]", "_", name.rpartition(":")[2])
    return folder / f"{stem}.json"


def shipped_folder(objective: str, genes: Genes) -> Path | None:
    """That of the models which come with GRACE, if they were trained for just these genes."""
    path = path_of(_SHIPPED / objective, registry.LEARNED[0])
    fits = path.is_file() and read_json(path, ModelFile, "model", FORMAT).genes == genes
    return path.parent if fits else None


def read_model(
    folder: Path | None, name: str, method: type[Method], objective: str, genes: Genes
) -> Any:
    if method.model_type is None:
        return None
    if not folder or not path_of(folder, name).is_file():
        raise UsageError(
            f"{name} needs a model: run `grace baselines train`, and give its folder as --models"
        )
    path = path_of(folder, name)
    stored = read_json(path, ModelFile, "model", FORMAT)
    if (stored.objective, stored.genes) != (objective, genes):
        raise UsageError(f"{path}: was trained for another objective, release or tier of passes")
    try:
        return msgspec.json.decode(stored.model, type=method.model_type)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path}: not a valid model: {error}") from None


def train_baselines(
    corpus: str | Path,
    output: str | Path,
    *,
    methods: Sequence[str] = registry.LEARNED,
    effort: float = 0.01,
    progress: Progress = silent,
    **options: Any,
) -> list[Path]:
    """Write a model for each method into the folder `output`. `options` are settings."""
    settings = config.load(options, defaults={"objective": "instcount"})
    chosen = {name: registry.find(name) for name in methods}
    if idle := [name for name, method in chosen.items() if method.model_type is None]:
        raise UsageError(f"{idle[0]} learns nothing")
    if not 0 < effort < float("inf"):
        raise UsageError("--effort must be positive")
    check_writable(path_of(Path(output), "model"))
    index = read_index(Path(corpus))
    objective = objectives.find(settings.objective)
    standard = objective.standard
    toolchain = select_toolchain(
        settings, objective.tools, only_reads=objective.counts_instructions
    )
    genes = usable_genes(toolchain, objective.aim, settings.passes)
    with open_engine(settings, toolchain) as engine, threadpool_limits(1):
        programs = load_programs(
            engine, Path(corpus), [m for m in index.modules if not m.validation]
        )
        evaluator, observer = (
            WorkerEvaluator(engine, objective.name, conditions=conditions, for_training=True)
            for conditions in (Conditions(cpu=settings.mcpu, features=f) for f in (False, True))
        )
        board = scoreboard(evaluator, programs, standard)
        if len(board.programs) < 2:
            raise UsageError(f"{corpus}: holds too few usable modules (.ll or .bc)")
        features = engine.features(board.programs)
        lessons = Lessons(
            board,
            observer,
            features,
            genes,
            standard,
            effort,
            settings.seed,
            engine.slots,
            progress,
        )
        for name, method in chosen.items():
            stored = ModelFile(
                objective=objective.name,
                llvm=toolchain.version,
                genes=genes,
                corpus=index.commands,
                effort=effort,
                seed=settings.seed,
                model=msgspec.Raw(msgspec.json.encode(method.learn(lessons))),
            )
            write_atomically(path_of(Path(output), name), msgspec.json.encode(stored))
    return [path_of(Path(output), name) for name in chosen]
