"""Counts what the launcher did. One short append a call needs no lock, even under `make -j`."""

import os
import re

from grace.cc.wanted import SESSION
from grace.core import reasons
from grace.core.cache_folder import cache_folder
from grace.core.reasons import Reason


def stats_path() -> str:
    return os.path.join(cache_folder(), "stats-1.log")


def count(verdict: Reason, baseline: int = 0, tuned: int = 0) -> None:
    # `grace project` asks for a copy, so that it can say why a build had nothing to tune.
    session = os.environ.get(SESSION)
    for path in (stats_path(), *([os.path.join(session, "stats.log")] if session else [])):
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"{verdict.label}\t{baseline}\t{tuned}\t{verdict.id}\n")
        except OSError:
            continue  # statistics are never worth a failed build


def totals(path: str) -> dict[Reason, tuple[int, int, int]]:
    """For each verdict: calls, bytes before and bytes after. The commonest comes first."""
    verdicts: dict[tuple[str, ...], Reason] = {}
    sums: dict[Reason, tuple[int, int, int]] = {}
    if os.path.exists(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            for line in file:
                label, *rest = line.rstrip("\n").split("\t")
                if len(rest) in (2, 3) and all(map(str.isdecimal, rest[:2])):
                    if (written := (label, *rest[2:])) not in verdicts:
                        verdicts[written] = _verdict(*written)
                    calls, before, after = sums.get(verdict := verdicts[written], (0, 0, 0))
                    sums[verdict] = (calls + 1, before + int(rest[0]), after + int(rest[1]))
    return dict(sorted(sums.items(), key=lambda item: -item[1][0]))


def _verdict(label: str, id: str = "") -> Reason:
    """A line from a release that wrote no ids is known by its label."""
    for reason in reasons.TABLE.values():
        pattern = ".+".join(map(re.escape, reason.label.split("{}")))
        if reason.id == id or (not id and re.fullmatch(pattern, label)):
            return Reason(reason.id, label, reason.advice)
    return Reason(id or "unknown", label, "Another release of GRACE counted these.")
