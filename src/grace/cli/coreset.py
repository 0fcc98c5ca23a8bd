"""`grace coreset`."""

import statistics
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from grace import config
from grace.cli import terminal
from grace.cli.options import Flag
from grace.coreset import shipped
from grace.coreset.format import Coreset, CoresetEntry, Guide, Milestone, Training, write_coreset
from grace.coreset.importer import import_sequences


def list_(*, json: Flag = False) -> None:
    """List the coresets that come with GRACE."""
    header = ("name", "objective", "target", "sequences", "median_length")
    rows = []
    for name in shipped.names():
        coreset = shipped.find(name)
        median = statistics.median_low(len(entry.genes) for entry in coreset.sequences)
        rows.append((name, coreset.objective, coreset.target, len(coreset.sequences), median))
    if json:
        for row in rows:
            terminal.print_json(dict(zip(header, row, strict=True)))
    else:
        terminal.print_table([name.replace("_", " ") for name in header], rows, left=3)


def show(name: str, /, *, json: Flag = False) -> None:
    """Print a coreset's sequences, and how it was made.

    Parameters
    ----------
    name
        A shipped coreset's name, or a file.
    json
        Print it as one JSON record.
    """
    coreset = shipped.find(name, config.load({}).max_sequence_length)
    if json:
        terminal.print_json(coreset)
        return
    if coreset.imported_from:
        print(f"Imported from {coreset.imported_from}")
    for earlier in coreset.earlier:
        _print_training(earlier)
    _print_entries(coreset.training, coreset.sequences)
    print_curve(coreset.curve)
    if coreset.picker:
        print(f"\nIt has {picker_summary(coreset)}")
        if (run := coreset.picker_training) and "--picker" in run.command:
            print(*(f"  {command}" for command in (*run.corpus.commands, run.command)), sep="\n")
    if guide := coreset.guide:
        print("\nIts guide has these tails for functions.")
        _print_entries(guide.training, guide.tails)
        _print_schedule(guide)
    if guide := coreset.link_guide:
        print("\nIts guide for LTO links has its own options and yields.")
        _print_training(guide.training)
        _print_schedule(guide)


def _print_schedule(guide: Guide) -> None:
    print("\nOptions, best first:", *guide.options, end="\n\n")
    rows = [(name, y.percent, y.knee, y.fading, y.most or "-") for name, y in guide.yields.items()]
    terminal.print_table(("stage", "percent", "knee", "fading", "most"), rows)


def print_curve(curve: list[Milestone]) -> None:
    gains = ("-" if m.validation_gain is None else f"{m.validation_gain:.2f}" for m in curve)
    if rows := [(m.trials, gain, f"{m.cost:.1f}") for m, gain in zip(curve, gains, strict=True)]:
        print()
        terminal.print_table(("trials in all", "held-out gain", "cost"), rows, left=0)


def picker_summary(coreset: Coreset) -> str:
    assert coreset.picker
    added = coreset.picker_training and coreset.picker_training.validation_gain
    held_out = "" if added is None else f", which adds {added:.2f} points on held-out packages"
    use = "Short searches follow it" if coreset.picker.leads else "Only --pick uses it"
    return f"a picker from {len(coreset.picker.places)} modules{held_out}. {use}."


def _print_training(run: Training | None) -> None:
    if run:
        print(f"Trained on {run.corpus.modules} modules with LLVM {run.llvm}, seed {run.seed}:")
        print(*(f"  {command}" for command in (*run.corpus.commands, run.command)), sep="\n")


def _print_entries(run: Training | None, entries: list[CoresetEntry]) -> None:
    _print_training(run)
    print(f"\n{'':4} {'Avg':>7} {'Std':>7} {'NegRate':>7} {'Added':>7}  genes")
    for number, entry in enumerate(entries, 1):
        figures = (entry.avg, entry.std, entry.neg_rate, entry.added)
        cells = ("-" if figure is None else f"{figure:.2f}" for figure in figures)
        print(f"{number:4}", *(f"{cell:>7}" for cell in cells), "", " ".join(entry.genes))


def import_(text_file: Path, /, *, output: Annotated[Path, Parameter(alias="-o")]) -> None:
    """Make a coreset from a list of sequences.

    Parameters
    ----------
    text_file
        One sequence a line, as flags (`--sroa --instcombine`) or as a pipeline.
    output
        The coreset file to write.
    """
    coreset, dropped = import_sequences(text_file, config.load({}).max_sequence_length)
    write_coreset(output, coreset)
    if dropped:
        names = ", ".join(f"{name} ({count})" for name, count in dropped.most_common())
        terminal.complain(f"{text_file}: dropped what the catalogue lacks: {names}")
    print(f"{output}: {len(coreset.sequences)} sequences")
