"""`grace bench`, `grace baselines train` and `grace corpus leakage`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from grace.cli import terminal
from grace.cli.options import BenchOptions, EngineOptions, Flag, comma_list


def bench(
    suites: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    methods: str = "",
    evaluations: int = 100,
    protocol: str = "sound",
    models: Path | None = None,
    per_suite: int | None = None,
    max_bytes: int | None = None,
    json: Flag = False,
    options: BenchOptions = BenchOptions(),
) -> int:
    """Compare tuning methods on suites of programs, under one limit of evaluations.

    For example: `grace bench suites/ --methods grace,rio,tpe -o run/`

    Parameters
    ----------
    suites
        A folder, each subfolder of which is a suite.
    output
        A folder for the records and report.html. The same command resumes a killed run.
    methods
        A comma list of oz, o3, grace, grace-quick, rio, ga, tpe, opentuner, boca, comptuner, pdcat,
        autophase, coreset-nvp, cfsat, coreset:FILE and FILE.py:Class. Default: all that can run.
    evaluations
        The most trials that a method gets on a program.
    protocol
        sound, or paper: debug intrinsics count, unsound passes are in, and nothing falls back.
    models
        A folder from `grace baselines train`, to use in place of the shipped models.
    per_suite
        Use a fixed sample of this many programs from each suite.
    max_bytes
        Leave out larger files.
    json
        Print one JSON record for each method and program.
    """
    from grace.core.errors import missing_extra

    try:
        from grace.bench.harness import compare_methods
    except ImportError as error:
        raise missing_extra("bench", error) from None
    with terminal.progress_display() as progress:
        result = compare_methods(
            suites,
            output,
            methods=comma_list(methods),
            evaluations=evaluations,
            protocol=protocol,
            models=models,
            per_suite=per_suite,
            max_bytes=max_bytes,
            progress=progress,
            **asdict(options),
        )
    if result.setup.protocol == "paper":
        terminal.complain(
            "under the paper's protocol, figures serve only to compare with the paper"
        )
    for failure in result.failed:
        terminal.complain(failure.error)
    if json:
        for record in (*result.records, *result.failed):
            terminal.print_json(record)
    elif result.standings:
        rows = [
            (
                f"{s.method} {s.encoding}",
                *(f"{n:.2f}" for n in (*s.suites.values(), s.mean, s.seconds)),
            )
            for s in result.standings
        ]
        terminal.print_table(("gain (%)", *result.standings[0].suites, "mean", "seconds"), rows)
        if output:
            print(f"\nWrote {output / 'report.html'}")
    return int(bool(result.failed))


def train_baselines(
    corpus: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    methods: str = "pdcat,autophase,coreset-nvp,cfsat",
    effort: float = 0.01,
    options: BenchOptions = BenchOptions(),
) -> None:
    """Train the methods that learn, for `grace bench --models`.

    Parameters
    ----------
    corpus
        A folder of .ll and .bc modules, such as one that `grace corpus slice` wrote.
    output
        The folder to write, with a file for each method.
    methods
        A comma list.
    effort
        The share of each method's published amount of training.
    """
    from grace.core.errors import missing_extra

    try:
        from grace.bench.models import train_baselines as train
    except ImportError as error:
        raise missing_extra("bench", error) from None
    with terminal.progress_display() as progress:
        paths = train(
            corpus,
            output,
            methods=comma_list(methods),
            effort=effort,
            progress=progress,
            **asdict(options),
        )
    print(*paths, sep="\n")


def leakage(
    train: Path,
    test: Path,
    /,
    *,
    threshold: float = 0.8,
    json: Flag = False,
    options: EngineOptions = EngineOptions(),
) -> int:
    """List training modules that are near-duplicates of test programs, whatever their names.

    Parameters
    ----------
    train
        A folder of .ll and .bc modules.
    test
        Another.
    threshold
        The least similarity to list.
    json
        Print one JSON record a pair.
    """
    from grace.api.leakage import find_leakage

    with terminal.progress_display() as progress:
        found = find_leakage(train, test, threshold=threshold, progress=progress, **asdict(options))
    for message in found.unreadable:
        terminal.complain(message)
    for pair in found.pairs:
        if json:
            terminal.print_json(pair)
        else:
            print(f"{pair.similarity:4.0%}  {pair.train}  {pair.test}")
    if not json:
        closest = f"; the closest is at {found.closest.similarity:.0%}" if found.closest else ""
        modules = "{} training and {} test modules".format(*found.modules)
        print(f"{len(found.pairs)} pairs at {threshold:.0%} or more among {modules}{closest}")
    return int(bool(found.unreadable))
