"""Names the commands, and turns what they raise into a message and an exit status."""

import io
import logging
import os
import shlex
import sys
from collections.abc import Callable
from typing import Literal

from cyclopts import App, CycloptsError

from grace.cli import terminal
from grace.cli.overview import SUMMARY, VERBOSE
from grace.core import logs, signals
from grace.core.errors import GraceError, UsageError

_VERBOSE = "--verbose"

log = logging.getLogger(__name__)


def _version() -> str:
    from importlib.metadata import version

    return version("grace-tuner")


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a completion script, as in: `source <(grace completion bash)`."""
    print(_build().generate_completion(shell=shell))


def _build() -> App:
    from grace.cli import advise, bench, coreset, machine, project, stats, train, tune

    app = App(
        name="grace",
        help=SUMMARY,
        help_epilogue=VERBOSE,
        version=_version,
    )
    for command in (
        tune.tune,
        tune.features,
        project.project,
        advise.advise,
        project.cc,
        stats.stats,
        train.train,
        bench.bench,
        machine.doctor,
        machine.config,
        completion,
    ):
        app.command(command)
    groups: dict[tuple[str, str], dict[str, Callable[..., object]]] = {
        ("corpus", "Build, slice and check a training corpus."): {
            "build": train.build,
            "slice": train.slice_,
            "leakage": bench.leakage,
        },
        ("baselines", "Train the methods that `bench` compares with."): {
            "train": bench.train_baselines
        },
        ("coreset", "List, show and import coresets."): {
            "list": coreset.list_,
            "show": coreset.show,
            "import": coreset.import_,
        },
        ("toolchain", "List and install LLVM releases."): {
            "list": machine.list_toolchains,
            "install": machine.install,
        },
        ("cache", "Manage the result cache."): {"clear": machine.clear_cache},
    }
    for (name, summary), commands in groups.items():
        app.command(App(name=name, help=summary))
        for subcommand, function in commands.items():
            app[name].command(function, name=subcommand)
    return app


def run(words: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # a file name may be any bytes
    signals.raise_on_termination()
    end = words.index("--") if "--" in words else len(words)
    clang_flags = tuple(words[end + 1 :])
    logs.start(verbose=_VERBOSE in words[:end])
    log.debug("grace %s", shlex.join(words))
    # Every command takes it, before or after its name.
    own = [word for word in words[:end] if word != _VERBOSE]
    try:
        command, bound, unparsed = _build().parse_args(own, print_error=False, exit_on_error=False)
        if clang_flags and "clang_flags" not in unparsed:
            raise UsageError("this command takes no flags after `--`")
        extra = {"clang_flags": clang_flags} if clang_flags else {}
        status = int(command(*bound.args, **bound.kwargs, **extra) or 0)
        sys.stdout.flush()
    except (CycloptsError, GraceError) as error:
        log.debug("the run ends here", exc_info=True)
        terminal.complain(error)
        return 2 if isinstance(error, CycloptsError | UsageError) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flushes again
        return 1
    except OSError as error:
        log.debug("the run ends here", exc_info=True)
        terminal.complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except Exception:
        log.debug("the run ends here", exc_info=True)
        raise
    return status
