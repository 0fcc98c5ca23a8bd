"""`grace project`, and `grace cc` for the sake of its help."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from grace import objectives
from grace.cli import report as lines
from grace.cli import terminal
from grace.cli.options import Flag, Repeated, TuneOptions
from grace.core import reasons
from grace.core.errors import UsageError
from grace.records import Failed, Tuned

if TYPE_CHECKING:
    from grace.project.outcome import Project, Speed


def project(
    *,
    build: str,
    clean: str | None = None,
    check: str | None = None,
    run: Repeated = None,
    artifact: str | None = None,
    fit: str | None = None,
    prune: Flag = False,
    report: Path | None = None,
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
        Repeat it for several.
    artifact
        The linked file to shrink. Only what survives its link counts.
    fit
        Stop once the artifact's flash is at most this many bytes, such as 65536, 64K or 0x10000.
    prune
        Drop the lock file's entries that this build does not use.
    report
        Write a page on the run to this HTML file.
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
            fit=None if fit is None else _bytes_in(fit),
            prune=prune,
            report=report,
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
    if not json:
        _print_tables(result, options.llvm)
    for remark in _remarks(result):
        terminal.complain(remark)
    has_failed = all(isinstance(record, Failed) for record in result.units)
    return int(has_failed or bool(result.missing_bytes))


def _bytes_in(text: str) -> int:
    found = re.fullmatch(r"(0x[0-9a-f]+|\d[\d,_]*) ?(?:([km])i?)?b?", text.strip().lower())
    if not found:
        raise UsageError(f"--fit takes bytes, such as 65536, 64K or 0x10000, not {text!r}")
    number = int(found[1].replace(",", ""), 16 if "x" in found[1] else 10)
    return number << {"k": 10, "m": 20, None: 0}[found[2]]


def _remarks(result: "Project") -> Iterator[str]:
    yield from (f"to save more, {advice}" for advice in result.advice)
    if result.advice:
        yield "to save more, run `grace advise`, which measures these and other flags"
    if result.outlook is not None:
        reasons_of = [record.reason for record in result.units if isinstance(record, Tuned)]
        idle = reasons_of.count(reasons.OUT_OF_TIME.id)
        before = f" before {idle} of {len(result.units)} units had a trial" if idle else ""
        more = f"about {result.outlook} more bytes" if result.outlook else "no more"
        yield (
            f"the budget ran out{before}; the same command again goes on from the lock file, and "
            f"would likely save {more}"
        )
    if result.missing_bytes:
        yield f"the best is locked, but it does not fit: {result.missing_bytes} bytes are missing"
    elif result.overflow:
        yield f"the image fits now; untuned, it overflows by {result.overflow} bytes"


def _print_tables(result: "Project", llvm: str | None) -> None:
    records = [record for record in result.units if isinstance(record, Tuned)]
    is_timed = any(objectives.find(record.objective).is_timed for record in records)
    sizes = [] if is_timed else [(r.input, r.baseline, r.tuned) for r in records]
    trials = [] if is_timed else [record.evaluations for record in records]
    if sizes:
        sizes.append(("total", sum(row[1] for row in sizes), sum(row[2] for row in sizes)))
        trials.append(sum(trials))
    if linked := result.artifact:
        sizes.append((f"{linked.path} (flash)", linked.baseline, linked.tuned))
        sizes += [("RAM (data + bss)", *linked.ram)] if linked.ram else []
    if result.speed:
        _print_hot_code(result.speed, records, llvm)
    if sizes:
        counts = itertools.chain(trials, itertools.repeat(""))
        table = [(*row, terminal.percent(*row[1:]), next(counts)) for row in sizes]
        terminal.print_table(("unit (bytes)", "baseline", "tuned", "gain", "trials"), table)
    if linked and linked.functions:
        print()
        names = lines.short_names(list(linked.functions), llvm)
        changes = [
            (names[name], *pair, f"{pair[1] - pair[0]:+}")
            for name, pair in linked.functions.items()
        ]
        terminal.print_table(("function (bytes)", "baseline", "tuned", "change"), changes)
    lines.print_stack_growth(records, llvm)
    lines.print_rejections(records)
    if result.speedup:
        print(f"\n--run: {lines.speed(result.speedup)}")
    if result.speed:
        print(*_speed_lines(result.speed, records), sep="\n")
    profiles = {record.profile for record in records if record.profile}
    print(f"\nWrote {' and '.join([result.lock, *profiles])}", flush=True)


def _print_hot_code(speed: "Speed", records: list[Tuned], llvm: str | None) -> None:
    if hot := speed.hot_functions:
        names = lines.short_names([function.name for function in hot], llvm)
        shares = [(names[f.name], f.input, f"{f.share:.1%}") for f in hot]
        terminal.print_table(("hot function", "in", "of the work"), shares, left=2)
    if rows := [(r.input, _built_with(r), r.evaluations) for r in records if r.evaluations]:
        print(end="\n" * bool(hot))
        terminal.print_table(("hot unit", "built with", "candidates"), rows, left=2)


def _built_with(record: Tuned) -> str:
    parts = [*["the profile"] * bool(record.profile), *["a recipe"] * bool(record.pipeline)]
    return " and ".join(parts) or "no change"


def _speed_lines(speed: "Speed", records: list[Tuned]) -> Iterator[str]:
    if speed.objection:
        reason = reasons.TABLE[speed.objection]
        yield "\nNothing made --run significantly faster, so the build stays as it is."
        if speed.unproven:
            yield f"The best build ran at {lines.speed(speed.unproven)}"
        if speed.unproven or reason != reasons.NOT_PROVEN:
            yield f"It {reason.label.replace('{}', '…')}. {reason.advice}"
        return
    if speed.over_profile:
        yield f"--run: {lines.speed(speed.over_profile, 'the speed of the profile alone')}"
    elif not any(record.pipeline for record in records):
        yield "All of that is from the profile: no recipe added to it significantly."
    if speed.layouts > 1:
        yield f"Each build was timed in {speed.layouts} layouts of its code."
    if speed.flash:
        before, after = speed.flash
        yield f"Code and data: {before} bytes before, {after} after ({after / before - 1:+.1%})."


def cc() -> int:
    """Stand before the compiler in a build, as in: `make CC="grace cc clang"`."""
    from grace.cc.launcher import launch

    return launch([])
