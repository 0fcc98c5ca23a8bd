"""`grace.train`: from a corpus folder to a coreset file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grace import config, objectives
from grace.core.errors import missing_extra
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.coreset.format import Coreset, write_coreset
from grace.corpus.index import read_index
from grace.engine.opening import open_engine, select_toolchain, warn_about_tier
from grace.training.request import TrainingRequest


def train(
    corpus: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    k: int = 100,
    effort: float | None = None,
    method: str = "grace",
    without: Sequence[str] = (),
    polish: bool = False,
    start_from: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    sequences: int | None = None,
    embedding: str = "learned",
    count_debug: bool = False,
    guide: int | None = None,
    link_guide: bool = False,
    picker: bool = False,
    improve: int | None = None,
    allowance: float | None = None,
    work_dir: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Coreset:
    """Learn up to `k` sequences from the corpus's training packages. `options` are settings.

    `start_from` is one coreset or several, whose sequences join the candidates.
    With `guide`, keep the sequences of `start_from`, and learn a guide with that many tails.
    With `link_guide`, keep them too, and learn from merged programs how to search an LTO link.
    With `picker`, keep them too, and learn only the model that ranks them.
    With `improve`, go on from them for that many rounds, and write `output` after each. The
    result's sequences take at most `allowance` runs of default<Oz>; by default, as long as before.
    """
    try:
        from grace.training.course import Course
        from grace.training.material import Material
    except ImportError as error:
        raise missing_extra("train", error) from None
    settings = config.load(options)
    objective = objectives.find(settings.objective)
    starts = [start_from] if isinstance(start_from, str | os.PathLike) else start_from or ()
    request = TrainingRequest(
        settings=settings,
        objective=objective,
        k=k,
        effort=effort,
        method=method,
        without=without,
        polish=polish,
        start_from=[os.fspath(start) for start in starts if start],
        sequences=sequences,
        embedding=embedding,
        count_debug=count_debug,
        guide=guide,
        link_guide=link_guide,
        picker=picker,
        improve=improve,
        allowance=allowance,
    )
    warn_about_tier(settings)
    index = read_index(Path(corpus))
    if output is not None:
        check_writable(Path(output))
    toolchain = select_toolchain(
        settings, objective.tools, only_reads=objective.counts_instructions
    )
    with open_engine(settings, toolchain, Path(work_dir) if work_dir else None) as engine:
        material = Material(request, engine, Path(corpus), index)
        course = Course(request, engine, material, Path(output or "coreset.json"))
        for coreset in course.run(progress):
            if output is not None:
                write_coreset(Path(output), coreset)
    return coreset
