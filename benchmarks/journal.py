"""Runs a benchmark's cases on all cores, and notes each result so that a killed run resumes."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

Case = tuple[str, ...]


def results(
    examine: Callable[[Case], dict], cases: Sequence[Case], journal: Path | None, jobs: int
) -> Iterator[tuple[Case, dict]]:
    """Each case with its result: first those that `journal` holds already."""
    lines = journal.read_text().split("\n")[:-1] if journal and journal.exists() else []
    known = {tuple(case): result for case, result in map(json.loads, lines)}
    yield from ((case, known[case]) for case in cases if case in known)
    with Path(journal or os.devnull).open("a") as file, ProcessPoolExecutor(jobs) as pool:
        pending = {pool.submit(examine, case): case for case in cases if case not in known}
        try:
            for future in as_completed(pending):
                print(json.dumps([pending[future], future.result()]), file=file, flush=True)
                yield pending[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)
