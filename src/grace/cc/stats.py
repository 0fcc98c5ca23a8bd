"""Counts what the launcher did. One short append a call needs no lock, even under `make -j`."""

import os

from grace.cc.wanted import SESSION
from grace.core.cache_folder import cache_folder

TUNED, REPLAYED = "tuned", "replayed from the lock file"
EXCLUDED_LTO = "excluded by the settings, but compiled with -flto"


def stats_path() -> str:
    return os.path.join(cache_folder(), "stats-1.log")


def count(event: str, baseline: int = 0, tuned: int = 0) -> None:
    # `grace project` asks for a copy, so that it can say why a build had nothing to tune.
    session = os.environ.get(SESSION)
    for path in (stats_path(), *([os.path.join(session, "stats.log")] if session else [])):
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"{event}\t{baseline}\t{tuned}\n")
        except OSError:
            continue  # statistics are never worth a failed build


def totals(path: str) -> dict[str, tuple[int, int, int]]:
    """For each event: calls, bytes before and bytes after. The commonest comes first."""
    sums: dict[str, tuple[int, int, int]] = {}
    if os.path.exists(path):
        with open(path, encoding="utf-8", errors="replace") as file:
            for line in file:
                event, *sizes = line.rstrip("\n").split("\t")
                if len(sizes) == 2 and all(map(str.isdecimal, sizes)):
                    calls, before, after = sums.get(event, (0, 0, 0))
                    sums[event] = (calls + 1, before + int(sizes[0]), after + int(sizes[1]))
    return dict(sorted(sums.items(), key=lambda item: -item[1][0]))
