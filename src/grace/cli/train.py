"""`grace train` and `grace corpus`."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from grace.cli import terminal
from grace.cli.coreset import picker_summary, print_curve
from grace.cli.options import ClangFlags, EngineOptions, Flag, Repeated, SearchOptions, comma_list

if TYPE_CHECKING:
    from collections.abc import Sequence

    from grace.coreset.format import CoresetEntry, Training
    from grace.corpus.index import Index

Output = Annotated[Path, Parameter(alias="-o")]


def train(
    corpus: Path,
    /,
    *,
    output: Output,
    k: Annotated[int, Parameter(name=["-k", "--clusters"])] = 100,
    effort: float | None = None,
    method: str = "grace",
    without: str = "",
    polish: Flag = False,
    start_from: Repeated = None,
    sequences: int | None = None,
    embedding: str = "learned",
    count_debug: Flag = False,
    guide: int | None = None,
    link_guide: Flag = False,
    picker: Flag = False,
    improve: int | None = None,
    allowance: float | None = None,
    work_dir: Path | None = None,
    json: Flag = False,
    options: SearchOptions = SearchOptions(),
) -> None:
    """Learn a coreset from a folder of .ll and .bc modules.

    For example: `grace train slices/ -o mine.json --objective size -k 16 --work-dir run/`

    Parameters
    ----------
    corpus
        The folder, such as one that `grace corpus` wrote.
    output
        The coreset file to write.
    k
        The number of clusters, and of sequences.
    effort
        Scales the number of trials. Default: from 0.25 for a small corpus to 1 for 500 modules.
    method
        grace, or paper for the paper's plain method.
    without
        Additions to leave out: racing, complement, generalists, pruning, cost, ordering.
        For an ablation, also the paper's seeding and pool.
    polish
        Breed the first ten sequences again, as a team. It takes about a third longer.
    start_from
        A coreset whose sequences join the candidates. May be repeated; the first gives the guides.
    sequences
        Fill the coreset up to this many, with a sequence for each of many small clusters.
    embedding
        What to cluster by: learned, or for an ablation features, pca or random.
    count_debug
        Count debug intrinsics as instructions, as the paper does.
    guide
        Learn no sequences, but this many tails for functions, the order of the options, and each
        stage's yield. The sequences are those of --start-from, or else the shipped ones.
    link_guide
        Learn only the order of the options and each stage's yield on an LTO link, from the
        corpus's merged programs. All else is from --start-from, or else the shipped coreset.
    picker
        Learn no sequences, but only the model by which --pick ranks them. The sequences are those
        of --start-from, or else the shipped ones.
    improve
        Improve the sequences of --start-from, or else the shipped ones, for this many rounds.
        The output is written after each.
    allowance
        With --improve, the most time that trying every sequence may take, in runs of default<Oz>.
        Default: as long as the coreset to improve takes.
    work_dir
        Keeps every trial, so that the same command resumes a killed run.
    json
        Print the coreset as one JSON record.
    """
    from grace.api.train import train as train_coreset

    with terminal.progress_display(every_task=True) as progress:
        coreset = train_coreset(
            corpus,
            output,
            k=k,
            effort=effort,
            method=method,
            without=comma_list(without),
            polish=polish,
            start_from=start_from,
            sequences=sequences,
            embedding=embedding,
            count_debug=count_debug,
            guide=guide,
            link_guide=link_guide,
            picker=picker,
            improve=improve,
            allowance=allowance,
            work_dir=work_dir,
            progress=progress,
            **asdict(options),
        )
    if json:
        terminal.print_json(coreset)
    elif picker:
        print(f"{output}:", picker_summary(coreset))
    elif link_guide and coreset.link_guide and (run := coreset.link_guide.training):
        print(f"{output}: a guide for links, from {run.corpus.modules} merged programs")
    elif guide and coreset.guide and coreset.guide.training:
        _report_training(output, "tails", coreset.guide.tails, coreset.guide.training)
    elif coreset.training:
        _report_training(output, "sequences", coreset.sequences, coreset.training)
        print_curve(coreset.curve)


def _report_training(
    output: Path, what: str, entries: "Sequence[CoresetEntry]", run: "Training"
) -> None:
    print(f"{output}: {len(entries)} {what}, from {run.trials} trials")
    gain = sum(entry.added or 0 for entry in entries)
    print(f"Mean gain on the {run.corpus.modules} training modules: {gain:.2f}%")
    if run.validation_gain is not None:
        print(f"On the {len(run.corpus.held_out)} held-out packages: {run.validation_gain:.2f}%")


def build(
    source: Path,
    /,
    *,
    output: Output,
    kinds: str = "",
    per_package: int | None = None,
    debian_mirror: str | None = None,
    options: EngineOptions = EngineOptions(),
    clang_flags: ClangFlags = (),
) -> int:
    """Compile packages, or a project, into a folder of bitcode modules.

    For example: `grace corpus build build/compile_commands.json -o units/`

    Parameters
    ----------
    source
        A manifest of packages, or a compile_commands.json. Further clang flags go after `--`.
    output
        The folder to write.
    kinds
        A comma list such as Oz,O2-g,O2-optimised,Oz-merged. Default: each unit's level, else Oz.
    per_package
        The most units of one package to compile for each kind. Default: all.
    debian_mirror
        Where to fetch Debian's source archives. Default: the mirror that apt uses.
    """
    from grace.api.corpus import build_corpus

    with terminal.progress_display() as progress:
        index = build_corpus(
            source,
            output,
            kinds=comma_list(kinds),
            per_package=per_package,
            clang_flags=clang_flags,
            debian_mirror=debian_mirror,
            progress=progress,
            **asdict(options),
        )
    return _report(output, index)


def slice_(
    corpus: Path,
    /,
    *,
    output: Output,
    per_package: int = 16,
    min_instructions: int = 40,
    max_instructions: int = 400,
    kinds: str = "",
    options: EngineOptions = EngineOptions(),
) -> int:
    """Cut a corpus into small modules, each a function with its callees, which train faster.

    Parameters
    ----------
    corpus
        The folder to read.
    output
        The folder to write.
    per_package
        The most modules of one kind to take from one package.
    min_instructions
        Leave out smaller modules.
    max_instructions
        The largest module to write.
    kinds
        Take only these kinds, as a comma list. Default: all.
    """
    from grace.api.corpus import slice_corpus

    with terminal.progress_display() as progress:
        index = slice_corpus(
            corpus,
            output,
            per_package=per_package,
            min_instructions=min_instructions,
            max_instructions=max_instructions,
            kinds=comma_list(kinds),
            progress=progress,
            **asdict(options),
        )
    return _report(output, index)


def _report(output: Path, index: "Index") -> int:
    for failure in index.failures:
        terminal.complain(f"{failure.unit}: {failure.reason}")
    counts = Counter((module.kind, module.validation) for module in index.modules)
    kinds = sorted({kind for kind, _ in counts})
    rows = [(kind or "unknown", counts[kind, False], counts[kind, True]) for kind in kinds]
    terminal.print_table(("kind", "training", "validation"), rows)
    print(
        f"{output}: {len(index.modules)} modules; {index.duplicates} duplicates dropped; "
        f"{len(index.failures)} failed"
    )
    return int(bool(index.failures))
