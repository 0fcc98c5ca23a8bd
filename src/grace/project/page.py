"""`--report`: one page on a run of `grace project`, which needs no other file."""

import math
from pathlib import Path
from typing import NamedTuple

from grace import objectives
from grace.core import pages, reasons
from grace.core.files import write_atomically
from grace.core.reasons import Reason
from grace.project.outcome import Project
from grace.records import Failed, Tuned
from grace.toolchain.demangling import demangled

_ROWS = 15
_WIDTH, _HEIGHT = 640, 200
_NO_GAIN = Reason(reasons.NO_GAIN.id, reasons.NO_GAIN.label, "A larger --budget may.")


class _Plot(NamedTuple):
    """A step curve, in a box whose far corner stands for those `seconds` and `bytes`."""

    points: str
    seconds: float
    bytes: int


def _rounded_up(value: float) -> float:
    """To four times a round number, since an axis has four steps."""
    power = 10 ** math.floor(math.log10(value / 4))
    return float(next(end for step in (1, 2, 3, 5, 10) if (end := 4 * step * power) >= value))


def _plot(history: list[tuple[float, int]]) -> _Plot | None:
    seconds, most = (max(values) for values in zip((0.0, 0), *history, strict=True))
    if not seconds or not most:
        return None
    ordered, seconds, most = sorted(history), _rounded_up(seconds), _rounded_up(max(most, 4))
    corners = (
        (at, level)
        for (_, before), (at, after) in zip([ordered[0], *ordered], ordered, strict=False)
        for level in (before, after)
    )
    points = (f"{_WIDTH * x / seconds:.1f},{_HEIGHT * (1 - y / most):.1f}" for x, y in corners)
    return _Plot(" ".join(points), seconds, int(most))


def _left_untuned(project: Project) -> list[tuple[str, str, str]]:
    """Each such step, with the reason and the advice."""
    rows = []
    for record in project.units:
        if isinstance(record, Failed):
            rows.append((record.input, record.error, reasons.FAULT.advice))
        elif record.fell_back:
            is_guilty = record.input in project.failed_check
            usual = reasons.FAILS_CHECK if is_guilty else _NO_GAIN
            reason = reasons.TABLE.get(record.reason or "", usual)
            rows.append((record.input, reason.label.replace("{}", "…"), reason.advice))
    return rows + [(u.input, u.reason, reasons.TABLE[u.verdict].advice) for u in project.untouched]


def write_page(path: Path, project: Project, llvm: str | None) -> None:
    records = [record for record in project.units if isinstance(record, Tuned)]
    is_timed = any(objectives.find(record.objective).is_timed for record in records)
    frames = [(n, r.input, size) for r in records for n, size in r.stack_growth.items()]
    depths = [(n, r.input, size) for r in records for n, size in r.stack_depth_growth.items()]
    unknown = [(n, r.input, cause) for r in records for n, cause in r.stack_unknown.items()]
    frames, depths = (sorted(rows, key=lambda row: -row[2]) for rows in (frames, depths))
    functions = project.artifact.functions if project.artifact else {}
    shown = (name for rows in (frames, depths, unknown) for name, *_ in rows[:_ROWS])
    page = pages.render(
        "grace.project",
        "page.html",
        project=project,
        is_timed=is_timed,
        units=sorted(records, key=lambda record: record.tuned - record.baseline),
        functions=functions,
        frames=frames,
        depths=depths,
        unknown=unknown,
        names=demangled([*functions, *shown], llvm),
        untuned=_left_untuned(project),
        plot=_plot(project.history),
        box=(_WIDTH, _HEIGHT),
        most_rows=_ROWS,
    )
    write_atomically(path, page.encode(errors="backslashreplace"))
