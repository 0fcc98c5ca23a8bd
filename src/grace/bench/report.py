"""Writes a run's CSV, its pictures, and one HTML page that needs no other file."""

import base64
import csv
import io
import platform
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grace.bench import figures, paper, summary
from grace.bench.contest import Contest, SuiteProgram
from grace.bench.journal import Benched
from grace.building.builder import read_source
from grace.core import pages
from grace.core.errors import InputError
from grace.core.files import write_atomically
from grace.core.trial import Program
from grace.engine.opening import open_engine
from grace.evaluators.workers import WorkerEvaluator
from grace.records import Failed
from grace.training.embedding import response_vectors

_COLUMNS = (
    "method",
    "encoding",
    "program",
    "baseline",
    "tuned",
    "best_before_fallback",
    "evaluations",
    "failures",
    "seconds",
)
_LEAST_PROGRAMS_TO_CLUSTER = 4


def _cell(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _csv(records: Sequence[Benched]) -> bytes:
    text = io.StringIO()
    rows = (
        [*(_cell(getattr(r, name)) for name in _COLUMNS), f"{100 * r.gain:.4f}"] for r in records
    )
    csv.writer(text).writerows([(*_COLUMNS, "gain_percent"), *rows])
    return text.getvalue().encode()


def _cluster_picture(contest: Contest, subjects: Sequence[SuiteProgram]) -> bytes | None:
    if len(subjects) < _LEAST_PROGRAMS_TO_CLUSTER or not contest.toolchain.library:
        return None
    with open_engine(contest.settings, contest.toolchain) as engine:
        loaded = engine.load([read_source(contest.route(s), s.name) for s in subjects])
        programs = [p for p in loaded if isinstance(p, Program) and p.facts.instructions]
        try:
            features = np.array(engine.features(programs), dtype=np.float64)
        except InputError:
            return None
        responses = response_vectors(WorkerEvaluator(engine, "instcount"), programs)
    suites = [program.source.name.partition("/")[0] for program in programs]
    is_enough = len(programs) >= _LEAST_PROGRAMS_TO_CLUSTER
    return (
        figures.clusters(features, responses, suites, contest.setup.seed % 2**32)
        if is_enough
        else None
    )


def write_report(
    folder: Path,
    contest: Contest,
    subjects: Sequence[SuiteProgram],
    everything: Sequence[Benched],
    standings: Sequence[summary.Standing],
    failed: Sequence[Failed],
    sample: str,
) -> None:
    setup = contest.setup
    write_atomically(folder / "records.csv", _csv(everything))
    programs: dict[str, dict[str, Benched]] = {}
    for record in summary.better_encodings(everything):
        programs.setdefault(record.program, {})[record.method] = record
    pictures = {
        "gain-against-time": figures.gain_against_time(standings, contest.objective.baseline_name),
        "clusters": _cluster_picture(contest, [s for s in subjects if s.name in programs]),
    }
    sources = {}
    for name, picture in pictures.items():
        if picture:
            write_atomically(folder / f"{name}.svg", picture)
            sources[name] = f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
    page = pages.render(
        "grace.bench",
        "report.html",
        setup=setup,
        baseline=contest.objective.baseline_name,
        objective=contest.objective,
        standings=standings,
        suites=list(standings[0].suites),
        published=paper.PUBLISHED.get(setup.objective, ()),
        programs=programs,
        pictures=sources,
        failed=failed,
        sample=sample,
        machine=f"{platform.system()} {platform.machine()}",
        is_cluster=bool(contest.settings.scheduler),
    )
    write_atomically(folder / "report.html", page.encode(errors="backslashreplace"))
