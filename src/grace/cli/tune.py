"""`grace tune` and `grace features`."""

import shlex
import statistics
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from grace.api.records import Failed, Tuned
from grace.cli import report, terminal
from grace.cli.options import ClangFlags, EngineOptions, Flag, TuneOptions

_UNITS = {
    "size": "bytes",
    "instcount": "instructions",
    "cycles": "predicted cycles",
    "runtime": "ns",
}
_REPLAYS_SHOWN = 5
_REPLAY_CHARACTERS = 6000


def tune(
    *inputs: str,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    check: str | None = None,
    link: str | None = None,
    run: str | None = None,
    json: Flag = False,
    options: TuneOptions = TuneOptions(),
    clang_flags: ClangFlags = (),
) -> int:
    """Try a coreset of pass sequences on each input, and keep the best.

    Flags for clang go after `--`, as in: `grace tune main.c -o main.o -- -Iinclude`

    Parameters
    ----------
    inputs
        C or C++ sources, .ll or .bc files, folders of them, or a compile_commands.json.
    output
        A .o, .s, .ll or .bc file, or a folder. Without it, only report.
    check
        A shell command that a candidate must pass; {} is its object file.
    link
        An untimed shell command to run before --check or --run; it may write the file {exe}.
    run
        Your workload, as a shell command with {} or {exe}. `runtime` tunes for its time.
    json
        Print one JSON record a line.
    """
    from grace.api.tune import tune as tune_inputs

    tuned: list[Tuned] = []

    def show(record: Tuned | Failed) -> None:
        if json:
            terminal.print_json(record)
        if isinstance(record, Failed):
            terminal.complain(record.error)
        elif not json:
            tuned.append(record)

    try:
        with terminal.progress_display(every_task=False) as progress:
            records = tune_inputs(
                inputs,
                output,
                clang_flags=clang_flags,
                check=check,
                link=link,
                run=run,
                on_record=show,
                progress=progress,
                **asdict(options),
            )
    finally:
        if tuned:
            _report(tuned)
    return int(any(isinstance(record, Failed) for record in records))


def _report(records: list[Tuned]) -> None:
    objective = records[0].objective
    unit = _UNITS[objective]
    rows = [(r.input, r.baseline, r.tuned, terminal.percent(r.baseline, r.tuned)) for r in records]
    if len(records) > 1:
        baseline, tuned = sum(r.baseline for r in records), sum(r.tuned for r in records)
        rows.append(("total", baseline, tuned, terminal.percent(baseline, tuned)))
    terminal.print_table(
        (f"input ({unit}, LLVM {records[0].llvm})", "baseline", "tuned", "gain"), rows
    )
    if len(records) > 1:
        print(f"\nMean gain: {100 * statistics.fmean(r.gain for r in records):.2f}%")
    if objective == "cycles":
        print("\nCycles are llvm-mca's static estimate, which favours short code over fast code.")
        print("For real speed, use --objective runtime.")
    for record in records:
        if record.speedup:
            print(f"\n{record.input}: {report.speed(record.speedup)}")
    report.print_stack_growth(records)
    report.print_rejections(records)
    if failures := sum(record.failures for record in records):
        trials = sum(record.evaluations for record in records)
        print(f"\n{failures} of {trials} trials failed, and were left out.")
    for record in records[:_REPLAYS_SHOWN]:
        commands = "\n".join(f"  {shlex.join(command)}" for command in record.replay)
        if record.fell_back:
            how = " significantly" if objective == "runtime" else ""
            print(f"\n{record.input}: nothing{how} beat the baseline, which is:\n{commands}")
        elif len(commands) > _REPLAY_CHARACTERS:
            print(
                f"\n{record.input}: --json gives the {len(record.replay)} commands that replay it."
            )
        else:
            print(f"\nTo replay {record.input}:\n{commands}")
    if len(records) > _REPLAYS_SHOWN:
        print(f"\n--json gives the commands for the other {len(records) - _REPLAYS_SHOWN}.")


def features(
    *inputs: str,
    json: Flag = False,
    options: EngineOptions = EngineOptions(),
    clang_flags: ClangFlags = (),
) -> int:
    """Count the 56 Autophase features of each input.

    Parameters
    ----------
    inputs
        As for `tune`. A source is counted before any pass has run.
    json
        Print one JSON record a line.
    """
    from grace.api.features import count_features
    from grace.features import NAMES

    records = count_features(inputs, clang_flags=clang_flags, **asdict(options))
    for record in records:
        if json:
            terminal.print_json(record)
        if isinstance(record, Failed):
            terminal.complain(record.error)
        elif not json:
            terminal.print_table((record.input, "count"), zip(NAMES, record.features, strict=True))
    return int(any(isinstance(record, Failed) for record in records))
