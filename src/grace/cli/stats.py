"""`grace stats`."""

from collections.abc import Iterable
from pathlib import Path

from grace.cc import stats as launcher_stats
from grace.cli import terminal
from grace.cli.options import Flag
from grace.core import reasons
from grace.core.reasons import Reason


def stats(*, units: Flag = False, zero: Flag = False, json: Flag = False) -> None:
    """Say what `grace cc` did with each call, and why.

    Parameters
    ----------
    units
        List the latest verdict on each source and image.
    zero
        Start counting afresh.
    json
        Print one JSON record an event, or a unit.
    """
    path = launcher_stats.stats_path()
    if zero:
        Path(path).unlink(missing_ok=True)
        return
    latest = {_shown(unit): verdict for unit, verdict in launcher_stats.latest(path).items()}
    totals = launcher_stats.totals(path)
    if not totals and not json:
        print("`grace cc` has not been called yet.")
    elif units:
        _print_units(dict(sorted(latest.items())), as_json=json)
    else:
        unseen = sum(verdict == reasons.LINK_NOT_SEEN for verdict in latest.values())
        totals |= {reasons.LINK_NOT_SEEN: (unseen, 0, 0)} if unseen else {}
        _print_totals(totals, as_json=json)


def _shown(unit: str) -> str:
    path = Path(unit)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _print_units(latest: dict[str, Reason], *, as_json: bool) -> None:
    if as_json:
        for unit, verdict in latest.items():
            record = {"input": unit, "verdict": verdict.id, "reason": verdict.label}
            terminal.print_json(record | {"advice": verdict.advice})
        return
    rows = [(unit, verdict.id, verdict.label) for unit, verdict in latest.items()]
    terminal.print_table(("unit", "verdict", "reason"), rows, left=3)
    _print_advice(latest.values())


def _print_totals(totals: launcher_stats.Totals, *, as_json: bool) -> None:
    if as_json:
        for verdict, (calls, before, after) in totals.items():
            counts = {"event": verdict.label, "calls": calls, "baseline": before, "tuned": after}
            terminal.print_json(counts | {"id": verdict.id, "advice": verdict.advice})
        return
    rows = [
        (event, calls, *((before, after, terminal.percent(before, after)) if before else [""] * 3))
        for event, (calls, before, after) in totals.items()
    ]
    terminal.print_table(("event", "calls", "bytes before", "after", "gain"), rows)
    _print_advice(totals)


def _print_advice(verdicts: Iterable[Reason]) -> None:
    if advised := [v for v in dict.fromkeys(verdicts) if v.id not in reasons.IN_ORDER]:
        print("", *(f"{verdict}: {verdict.advice}" for verdict in advised), sep="\n")
