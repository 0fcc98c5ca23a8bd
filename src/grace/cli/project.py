"""`grace project` and `grace stats`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from grace import objectives
from grace.cc import stats as launcher_stats
from grace.cli import report, terminal
from grace.cli.options import Flag, TuneOptions
from grace.core import reasons
from grace.records import Failed, Tuned
from grace.toolchain.demangling import demangled

if TYPE_CHECKING:
    from grace.project.project import Project


def project(
    *,
    build: str,
    clean: str | None = None,
    check: str | None = None,
    run: str | None = None,
    artifact: str | None = None,
    json: Flag = False,
    options: TuneOptions = TuneOptions(),
) -> int:
    """Tune every unit of a build, and write the winners to grace.lock for `grace cc` to replay.

    For example: `grace project --build 'make CC="$CC" CFLAGS=-Oz' --clean 'make clean'`

    Parameters
    ----------
    build
        The shell command that builds. CC, CXX and CMake's launcher variables are set for it.
    clean
        A shell command that makes the next build start afresh.
    check
        A shell command that runs the tests. A candidate that fails them is not kept.
    run
        Your workload. `runtime` tunes for its time; `size` reports how much slower it gets.
    artifact
        The linked file to shrink. Only what survives its link counts.
    json
        Print one JSON record a unit.
    """
    from grace.project.project import tune_project

    with terminal.progress_display() as progress:
        result = tune_project(
            build,
            clean=clean,
            check=check,
            run=run,
            artifact=artifact,
            progress=progress,
            **asdict(options),
        )
    for source in result.failed_check:
        terminal.complain(f"{source}: its best candidate broke the build or the tests, and is out")
    for record in result.units:
        if json:
            terminal.print_json(record)
        if isinstance(record, Failed):
            terminal.complain(record.error)
    for advice in result.advice:
        terminal.complain(f"to save more, {advice}")
    if not json:
        _report(result, options.llvm)
    return int(any(isinstance(record, Failed) for record in result.units))


def _report(result: "Project", llvm: str | None) -> None:
    records = [record for record in result.units if isinstance(record, Tuned)]
    is_timed = any(objectives.find(record.objective).is_timed for record in records)
    sizes = [] if is_timed else [(r.input, r.baseline, r.tuned) for r in records]
    if sizes:
        sizes.append(("total", sum(row[1] for row in sizes), sum(row[2] for row in sizes)))
    if linked := result.artifact:
        sizes.append((f"{linked.path} (flash)", linked.baseline, linked.tuned))
        sizes += [("RAM (data + bss)", *linked.ram)] if linked.ram else []
    if is_timed:
        raced = (r for r in records if r.evaluations)
        rows = [(r.input, r.evaluations, "no" if r.fell_back else "yes") for r in raced]
        terminal.print_table(("hot unit", "candidates", "tuned"), rows)
    if sizes:
        table = [(*row, terminal.percent(*row[1:])) for row in sizes]
        terminal.print_table(("unit (bytes)", "baseline", "tuned", "gain"), table)
    if linked and linked.functions:
        print()
        names = demangled(list(linked.functions), llvm)
        changes = [
            (names[name], *pair, f"{pair[1] - pair[0]:+}")
            for name, pair in linked.functions.items()
        ]
        terminal.print_table(("function (bytes)", "baseline", "tuned", "change"), changes)
    report.print_stack_growth(records, llvm)
    report.print_rejections(records)
    if result.speedup:
        print(f"\n--run: {report.speed(result.speedup)}")
    elif is_timed:
        print("\nNothing made --run significantly faster, so the build stays as it is.")
    print(f"\nWrote {result.lock}")


def cc() -> int:
    """Stand before the compiler in a build, as in: `make CC="grace cc clang"`."""
    from grace.cc.launcher import launch

    return launch([])


def stats(*, zero: Flag = False, json: Flag = False) -> None:
    """Say what `grace cc` did with each call, and why.

    Parameters
    ----------
    zero
        Start counting afresh.
    json
        Print one JSON record an event.
    """
    path = launcher_stats.stats_path()
    if zero:
        Path(path).unlink(missing_ok=True)
        return
    totals = launcher_stats.totals(path)
    if json:
        for verdict, (calls, before, after) in totals.items():
            counts = {"event": verdict.label, "calls": calls, "baseline": before, "tuned": after}
            terminal.print_json(counts | {"id": verdict.id, "advice": verdict.advice})
    elif totals:
        rows = [
            (
                event,
                calls,
                *((before, after, terminal.percent(before, after)) if before else [""] * 3),
            )
            for event, (calls, before, after) in totals.items()
        ]
        terminal.print_table(("event", "calls", "bytes before", "after", "gain"), rows)
        if advised := [verdict for verdict in totals if verdict.id not in reasons.IN_ORDER]:
            print("", *(f"{verdict}: {verdict.advice}" for verdict in advised), sep="\n")
    else:
        print("`grace cc` has not been called yet.")
