"""The lines that `tune` and `project` both print about their records."""

from collections import Counter
from collections.abc import Sequence

from grace.api.records import Tuned
from grace.cli import terminal
from grace.tuning.timing import CONFIDENCE, Speedup

_FRAMES_SHOWN = 10


def speed(speedup: Speedup) -> str:
    interval = f"{CONFIDENCE:.0%} interval {speedup.low:.3f} to {speedup.high:.3f}"
    slower = f", {speedup.slowdown_percent:.1f}% slower" if speedup.ratio < 1 else ""
    runs = f"{speedup.pairs} fresh pairs of runs"
    return f"{speedup.ratio:.3f} times the baseline's speed{slower} ({interval}, {runs})"


def print_stack_growth(records: Sequence[Tuned]) -> None:
    grown = [(name, r.input, size) for r in records for name, size in r.stack_growth.items()]
    grown.sort(key=lambda row: -row[2])
    if grown:
        print()
        terminal.print_table(("stack frame", "in", "grew by bytes"), grown[:_FRAMES_SHOWN], left=2)
    if len(grown) > _FRAMES_SHOWN:
        print(f"--json gives the other {len(grown) - _FRAMES_SHOWN}.")


def print_rejections(records: Sequence[Tuned]) -> None:
    if reasons := sum((Counter(record.rejected) for record in records), Counter[str]()):
        print(f"\nRejected candidates: {', '.join(f'{r} ({n})' for r, n in reasons.most_common())}")
