"""Results go to standard output; progress, warnings and errors to standard error."""

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from grace.core.progress import Progress

_LINE_INTERVAL_S = 15


def complain(message: object) -> None:
    print(f"grace: {message}", file=sys.stderr)


def print_json(record: object) -> None:
    import json  # msgspec cannot encode the stand-ins that Python uses for undecodable file names

    print(json.dumps(msgspec.to_builtins(record)), flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, the rest right. Nothing is cut or wrapped."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(row))
        print("  ".join(padded).rstrip())


def percent(baseline: int, tuned: int) -> str:
    return f"{100 * (baseline - tuned) / baseline if baseline else 0:.2f}%"


@contextlib.contextmanager
def progress_display(*, every_task: bool = False) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere a line now and then, and with `every_task` as each begins."""
    if not sys.stderr.isatty():
        yield _line_printer(every_task)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (*bars.Progress.get_default_columns()[:2], bars.MofNCompleteColumn())
    display = bars.Progress(
        *columns,
        bars.TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    tasks: dict[str, Any] = {}

    def update(task: str, done: int, total: int) -> None:
        display.start()  # not sooner, since a toolchain download draws bars of its own
        if task not in tasks:
            tasks[task] = display.add_task(task)
        display.update(tasks[task], completed=done, total=total)

    try:
        yield update
    finally:
        display.stop()


def _line_printer(every_task: bool) -> Progress:
    last_task, last_time = "", time.monotonic()

    def update(task: str, done: int, total: int) -> None:
        nonlocal last_task, last_time
        is_due = time.monotonic() - last_time > _LINE_INTERVAL_S
        if done < total and (is_due or (every_task and task != last_task)):
            complain(f"{task}, {done} of {total} done" if 0 < done < total else task)
            last_task, last_time = task, time.monotonic()

    return update
