"""`grace advise`."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING

from grace.cli import terminal
from grace.cli.options import EngineOptions, Flag

if TYPE_CHECKING:
    from grace.project.advice import Advice


def advise(
    *,
    build: str,
    artifact: str,
    clean: str | None = None,
    check: str | None = None,
    budget: float | None = None,
    json: Flag = False,
    options: EngineOptions = EngineOptions(),
) -> None:
    """Measure plain flags that shrink a build, and print the best of them ready to paste.

    For example: `grace advise --build 'make CC="$CC"' --clean 'make clean' --artifact app`

    Parameters
    ----------
    build
        The shell command that builds. CC, CXX and CMake's launcher variables are set for it.
    artifact
        The linked file to shrink.
    clean
        A shell command that makes the next build start afresh.
    check
        A shell command that runs the tests. Flags that fail them are left out.
    budget
        Seconds to spend. The flags that promise least are then left untried.
    json
        Print one JSON record a flag, and last the best combination.
    """
    from grace.project.advice import advise as measure_flags

    with terminal.progress_display() as progress:
        *singles, best = measure_flags(
            build,
            artifact=artifact,
            clean=clean,
            check=check,
            on_record=terminal.print_json if json else lambda record: None,
            progress=progress,
            budget=budget,
            **asdict(options),
        )
    if not json:
        _print_singles(singles, f"{artifact} has {best.baseline} bytes of flash.")
        _print_combination(best)
    if not check and best.tuned < best.baseline:
        terminal.complain("these builds were not tested; --check runs your tests on each")


def _print_singles(singles: "list[Advice]", heading: str) -> None:
    print(heading, "Each of these was added alone.", end="\n\n")
    ranked = sorted(singles, key=lambda record: record.tuned)
    rows = [
        (
            shlex.join([*r.compile_flags, *(f for f in r.link_flags if f not in r.compile_flags)])
            + " (caution)" * bool(r.caution),
            r.tuned,
            r.baseline - r.tuned,
            terminal.percent(r.baseline, r.tuned),
        )
        for r in ranked
    ]
    terminal.print_table(("flags", "flash", "saved", "gain"), rows)
    if cautions := [r for r in ranked if r.caution and r.tuned < r.baseline]:
        print("", *(f"Caution, {r.name}: {r.caution}." for r in cautions), sep="\n")


def _print_combination(best: "Advice") -> None:
    compiling, linking = (" ".join(flags) for flags in (best.compile_flags, best.link_flags))
    if best.tuned < best.baseline:
        gain = terminal.percent(best.baseline, best.tuned)
        print(f"\nThe best combination with no caution gives {best.tuned} bytes, a gain of {gain}.")
        make = {"CFLAGS": compiling, "CXXFLAGS": compiling, "LDFLAGS": linking}
        print("\nFor Make, after your own flags:")
        print(*(f"  {name} += {flags}" for name, flags in make.items() if flags), sep="\n")
        print("\nFor CMake, before the first target:")
        if compiling:  # SHELL: keeps CMake from merging the repeats of -mllvm
            print(f'  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:{compiling}>")')
        if linking:
            print(f"  add_link_options({linking})")
    else:
        print("\nNo flag without a caution saves anything.")
    if best.with_launcher is None:
        print("\nWhat the launcher would save on top was not measured.")
    else:
        saved, gain = (
            best.tuned - best.with_launcher,
            terminal.percent(best.tuned, best.with_launcher),
        )
        print(
            f"\nOn top of that, a short run of `grace project` saved {saved} more bytes ({gain}) "
            "through the launcher. A longer one usually saves more."
        )
