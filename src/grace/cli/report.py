"""The lines that `tune` and `project` both print about their records."""

from collections import Counter
from collections.abc import Sequence

from grace.cli import terminal
from grace.core import reasons
from grace.core.speedup import CONFIDENCE, Speedup
from grace.records import Tuned
from grace.toolchain.demangling import demangled

_FRAMES_SHOWN, _ENTRIES_NAMED = 10, 3
_NAME_ENDS = 32


def short_names(symbols: Sequence[str], llvm: str | None) -> dict[str, str]:
    """Functions' names for a table. Generics can run to many lines, so the middle is left out."""
    return {symbol: _shortened(name) for symbol, name in demangled(symbols, llvm).items()}


def _shortened(name: str) -> str:
    return min(name, f"{name[:_NAME_ENDS]}...{name[-_NAME_ENDS:]}", key=len)


def speed(speedup: Speedup, against: str = "the baseline's speed") -> str:
    interval = f"{CONFIDENCE:.0%} interval {speedup.low:.3f} to {speedup.high:.3f}"
    slower = f", {speedup.slowdown_percent:.1f}% slower" if speedup.ratio < 1 else ""
    runs = f"{speedup.pairs} fresh pairs of runs"
    each = (
        f"\n  workload {number}: {one.ratio:.3f} ({one.low:.3f} to {one.high:.3f})"
        for number, one in enumerate(speedup.workloads, 1)
    )
    whole = f"{speedup.ratio:.3f} times {against}{slower} ({interval}, {runs})"
    return whole + "".join(each)


def print_stack_growth(records: Sequence[Tuned], llvm: str | None) -> None:
    frames = [(name, r.input, size) for r in records for name, size in r.stack_growth.items()]
    depths = [(name, r.input, size) for r in records for name, size in r.stack_depth_growth.items()]
    _print_growth("stack frame", frames, llvm)
    _print_growth("deepest stack from", depths, llvm)
    if unknown := [item for record in records for item in record.stack_unknown.items()]:
        names = short_names([name for name, _ in unknown[:_ENTRIES_NAMED]], llvm)
        named = ", ".join(f"{names[name]} ({cause})" for name, cause in unknown[:_ENTRIES_NAMED])
        more = len(unknown) - _ENTRIES_NAMED
        others = f", and {more} more that --json gives" if more > 0 else ""
        print(f"\nThe whole depth of the stack is unknown from {named}{others}.")


def _print_growth(title: str, grown: list[tuple[str, str, int]], llvm: str | None) -> None:
    if grown:
        print()
        shown = sorted(grown, key=lambda row: -row[2])[:_FRAMES_SHOWN]
        names = short_names([name for name, *_ in shown], llvm)
        rows = [(names[name], *rest) for name, *rest in shown]
        terminal.print_table((title, "in", "grew by bytes"), rows, left=2)
    if len(grown) > _FRAMES_SHOWN:
        print(f"--json gives the other {len(grown) - _FRAMES_SHOWN}.")


def print_rejections(records: Sequence[Tuned]) -> None:
    if counts := sum((Counter(record.rejected) for record in records), Counter[str]()):
        print(f"\nRejected candidates: {', '.join(f'{r} ({n})' for r, n in counts.most_common())}")
        advice = (reasons.TABLE[id].advice for record in records for id in record.rejected_ids)
        print(*dict.fromkeys(advice), sep="\n")
