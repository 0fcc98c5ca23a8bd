"""Counts what the launcher did, in a log that is folded into its sums whenever it grows large.

A line has a verdict's label, the bytes before and after, its id, the unit, and the calls that it
stands for. Earlier releases wrote only the first three or four.
"""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator

from grace.cc.wanted import SESSION
from grace.core import reasons
from grace.core.cache_folder import cache_folder
from grace.core.reasons import Reason

_MOST_BYTES = 4 << 20
Totals = dict[Reason, tuple[int, int, int]]


def stats_path() -> str:
    return os.path.join(cache_folder(), "stats-1.log")


def _line(verdict: Reason, baseline: int, tuned: int, unit: str, calls: int) -> bytes:
    label, unit = (re.sub(r"[\t\n]", " ", text) for text in (verdict.label, unit))
    return os.fsencode(f"{label}\t{baseline}\t{tuned}\t{verdict.id}\t{unit}\t{calls}\n")


def count(
    verdict: Reason, unit: str = "", baseline: int = 0, tuned: int = 0, calls: int = 1
) -> None:
    # `grace project` asks for a copy, so that it can say what its build left untuned.
    session = os.environ.get(SESSION)
    for path in (stats_path(), *([os.path.join(session, "stats.log")] if session else [])):
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "ab", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                file.write(_line(verdict, baseline, tuned, unit and os.path.abspath(unit), calls))
                if file.tell() > _MOST_BYTES:
                    folded = _folded(path)
                    file.truncate(0)
                    file.write(folded)
        except OSError:
            continue  # statistics are never worth a failed build


def _folded(path: str) -> bytes:
    sums = (
        _line(v, before, after, "", calls) for v, (calls, before, after) in totals(path).items()
    )
    units = b"".join(_line(verdict, 0, 0, unit, 0) for unit, verdict in latest(path).items())
    if len(units) > _MOST_BYTES // 2:
        units = units[-_MOST_BYTES // 2 :].partition(b"\n")[2]
    return b"".join(sums) + units


def _rows(path: str) -> Iterator[tuple[Reason, int, int, str, int]]:
    verdicts: dict[tuple[str, str], Reason] = {}
    for line in _lines(path):
        cells = os.fsdecode(line).rstrip("\r\n").split("\t")
        label, before, after, id, unit, calls = (*cells, *("", "", "", "", "", "1")[len(cells) :])[
            :6
        ]
        if all(map(str.isdecimal, (before, after, calls))):
            if (label, id) not in verdicts:
                verdicts[label, id] = _verdict(label, id)
            yield verdicts[label, id], int(before), int(after), unit, int(calls)


def _lines(path: str) -> Iterable[bytes]:
    if os.path.exists(path):
        with open(path, "rb") as file:
            yield from file


def totals(path: str) -> Totals:
    """For each verdict: calls, bytes before and bytes after. The commonest comes first."""
    sums: Totals = {}
    for verdict, baseline, tuned, _, more in _rows(path):
        if more:
            calls, before, after = sums.get(verdict, (0, 0, 0))
            sums[verdict] = (calls + more, before + baseline, after + tuned)
    return dict(sorted(sums.items(), key=lambda item: -item[1][0]))


def latest(path: str) -> dict[str, Reason]:
    """Each unit's last verdict, the oldest first."""
    found: dict[str, Reason] = {}
    awaited: dict[str, str] = {}  # a compile knows its link's name, but not its folder
    for verdict, _, _, unit, _ in _rows(path):
        if unit:
            name = os.path.basename(unit)
            found.pop(awaited.pop(name, unit), None)
            found.pop(unit, None)
            found[unit] = verdict
            if verdict == reasons.LINK_NOT_SEEN:
                awaited[name] = unit
    return found


def _verdict(label: str, id: str) -> Reason:
    """A line from a release that wrote no ids is known by its label."""
    for reason in reasons.TABLE.values():
        pattern = ".+".join(map(re.escape, reason.label.split("{}")))
        if reason.id == id or (not id and re.fullmatch(pattern, label)):
            return Reason(reason.id, label, reason.advice)
    return Reason(id or "unknown", label, "Another release of GRACE counted these.")
