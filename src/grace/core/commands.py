"""Runs a stock tool, and turns its failure into one line."""

import os
import re
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

# A tool's own process group keeps Ctrl-C from spoiling the output that Ctrl-C asks for. A worker
# sets this to None, so that its tools end with it.
process_group: int | None = 0


class CommandFailed(Exception):
    """The message is the tool's own first error."""


class ToolCrashed(CommandFailed):
    """A signal ended the tool, which may be the machine's doing."""


def first_error(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = (line for line in lines if re.search(r"error\b", line, re.IGNORECASE))
    return next(errors, lines[0] if lines else "")


def python_environment() -> dict[str, str]:
    """With `python -P`, it makes a child import this very package, whatever its folder holds."""
    roots = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, roots))}


def run_tool(
    arguments: Sequence[str | Path], directory: Path | None = None, timeout_s: float | None = None
) -> str:
    """Return the tool's standard output."""
    return tool_output(arguments, directory, timeout_s)[0]


def tool_output(
    arguments: Sequence[str | Path],
    directory: Path | None = None,
    timeout_s: float | None = None,
    given: str = "",
) -> tuple[str, str]:
    """Return the tool's standard output and error. `given` is its standard input."""
    name = Path(arguments[0]).name
    try:
        done = subprocess.run(
            arguments,
            cwd=directory,
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
            process_group=process_group,
        )
    except subprocess.TimeoutExpired:
        raise CommandFailed(f"{name} took longer than {timeout_s:.0f} s") from None
    except OSError as error:
        raise CommandFailed(f"cannot run {name}: {error.strerror}: {error.filename}") from None
    if done.returncode:
        raise failure_of(name, done.returncode, done.stderr)
    return done.stdout, done.stderr


def failure_of(name: str, status: int, errors: str) -> CommandFailed:
    cause = first_error(errors)
    if status > 0:
        return CommandFailed(cause or f"{name} exited with {status}")
    ending = f"{name} crashed ({signal.strsignal(-status)})"
    return ToolCrashed(cause if "error" in cause.lower() else ending)
