"""`grace tune` and `grace features`."""

import shlex
import statistics
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from grace import objectives
from grace.cli import report, terminal
from grace.cli.options import ClangFlags, EngineOptions, Flag, Repeated, TuneOptions
from grace.records import Failed, Tuned


def tune(
    *inputs: str,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    check: str | None = None,
    link: str | None = None,
    run: Repeated = None,
    profile: Flag = False,
    replay: Flag = False,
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
        Repeat it for several.
    profile
        Under `runtime`, also try a profile of the workload. One that wins is written as
        OUTPUT.profdata.
    replay
        Print the stock commands that rebuild each output.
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
        with terminal.progress_display() as progress:
            records = tune_inputs(
                inputs,
                output,
                clang_flags=clang_flags,
                check=check,
                link=link,
                run=run,
                profile=profile,
                on_record=show,
                progress=progress,
                **asdict(options),
            )
    finally:
        if tuned:
            _report(tuned, options.llvm)
        for record in tuned if replay else ():
            print(f"\nTo replay {record.input}:")
            print(*(f"  {shlex.join(command)}" for command in record.replay), sep="\n")
    return int(any(isinstance(record, Failed) for record in records))


def _report(records: list[Tuned], llvm: str | None) -> None:
    objective = objectives.find(records[0].objective)
    rows = [(r.input, r.baseline, r.tuned, terminal.percent(r.baseline, r.tuned)) for r in records]
    if len(records) > 1:
        baseline, tuned = sum(r.baseline for r in records), sum(r.tuned for r in records)
        rows.append(("total", baseline, tuned, terminal.percent(baseline, tuned)))
    terminal.print_table(
        (f"input ({objective.measure}, LLVM {records[0].llvm})", "baseline", "tuned", "gain"), rows
    )
    if len(records) > 1:
        print(f"\nMean gain: {100 * statistics.fmean(r.gain for r in records):.2f}%")
    if objective.caveat:
        print(f"\n{objective.caveat}")
    for record in records:
        if record.speedup:
            print(f"\n{record.input}: {report.speed(record.speedup)}")
        if record.profile:
            print(f"It is built with a profile of --run, which is in {record.profile}.")
    report.print_stack_growth(records, llvm)
    report.print_rejections(records)
    if failures := sum(record.failures for record in records):
        trials = sum(record.evaluations for record in records)
        print(f"\n{failures} of {trials} trials failed, and were left out.")
    if kept := [record.input for record in records if record.fell_back]:
        how = " significantly" if objective.is_timed else ""
        where = kept[0] if len(kept) == 1 else f"{len(kept)} inputs"
        print(f"\nOn {where}, nothing{how} beat the baseline, so that is kept.")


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
    from grace.core.features import NAMES

    records = count_features(inputs, clang_flags=clang_flags, **asdict(options))
    for record in records:
        if json:
            terminal.print_json(record)
        if isinstance(record, Failed):
            terminal.complain(record.error)
        elif not json:
            terminal.print_table((record.input, "count"), zip(NAMES, record.features, strict=True))
    return int(any(isinstance(record, Failed) for record in records))
