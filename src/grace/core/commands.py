"""Runs a stock tool, and turns its failure into one line."""

import logging
import os
import re
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from grace.core.errors import CommandFailed, ToolCrashed

# A tool's own process group keeps Ctrl-C from spoiling the output that Ctrl-C asks for. A worker
# sets this to None, so that its tools end with it.
process_group: int | None = 0
_IMPORT_ROOT = str(Path(__file__).parents[2])
_LINKER_FAILED = r"error: (\S+ command failed with exit code|ld returned \d+ exit status)"
_NO_CAUSE = r"(?i)\b(warning|note):|:$|duplicated plugin$"

log = logging.getLogger(__name__)


class Printed(NamedTuple):
    """What a tool wrote to its two streams."""

    stdout: bytes = b""
    stderr: bytes = b""

    @property
    def text(self) -> str:
        return (self.stdout + self.stderr).decode(errors="replace")


Command = list[str]
# Runs a command in a step's folder, and raises CommandFailed unless it succeeds.
Execute = Callable[[Command], Printed]


def first_error(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = (line for line in lines if re.search(r"(?<!-f)error\b", line, re.IGNORECASE))
    found = next(errors, lines[0] if lines else "")
    if not re.search(_LINKER_FAILED, found):
        return found
    # GNU ld seldom writes "error", and the driver's line after it names no cause.
    return next((line for line in lines if not re.search(_NO_CAUSE, line)), found)


def python_environment() -> dict[str, str]:
    """With `python -P`, it makes a child import this very package, whatever its folder holds."""
    roots = [_IMPORT_ROOT, os.environ.get("PYTHONPATH", "")]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, roots))}


def python_command(module: str) -> Command:
    """What runs a module of this very package, from any folder."""
    return ["env", f"PYTHONPATH={_IMPORT_ROOT}", sys.executable, "-P", "-m", module]


def run_tool(
    arguments: Sequence[str | Path],
    directory: str | Path | None = None,
    timeout_s: float | None = None,
) -> str:
    """Return the tool's standard output."""
    return tool_output(arguments, directory, timeout_s)[0]


def tool_output(
    arguments: Sequence[str | Path],
    directory: str | Path | None = None,
    timeout_s: float | None = None,
    given: str = "",
) -> tuple[str, str]:
    """Return the tool's standard output and error. `given` is its standard input."""
    printed = execute(arguments, directory, timeout_s, given.encode())
    return printed.stdout.decode(errors="replace"), printed.stderr.decode(errors="replace")


def execute(
    arguments: Sequence[str | Path],
    directory: str | Path | None = None,
    timeout_s: float | None = None,
    given: bytes = b"",
    environment: Mapping[str, str] | None = None,
) -> Printed:
    """Run a tool to its end. Unless it succeeds, raise CommandFailed."""
    name = Path(arguments[0]).name
    if log.isEnabledFor(logging.DEBUG):
        where = f" (in {directory})" if directory else ""
        log.debug("run%s: %s", where, shlex.join(map(str, arguments)))
    try:
        done = subprocess.run(
            arguments,
            cwd=directory,
            env=environment,
            input=given,
            capture_output=True,
            timeout=timeout_s,
            process_group=process_group,
        )
    except subprocess.TimeoutExpired:
        raise CommandFailed(f"{name} took longer than {timeout_s:.0f} s") from None
    except OSError as error:
        raise CommandFailed(f"cannot run {name}: {error.strerror}: {error.filename}") from None
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        log.debug("%s ended with status %d: %s", name, done.returncode, errors.strip())
        raise _failure(name, done.returncode, errors)
    return Printed(done.stdout, done.stderr)


def _failure(name: str, status: int, errors: str) -> CommandFailed:
    cause = first_error(errors)
    if status > 0:
        return CommandFailed(cause or f"{name} exited with {status}", errors)
    ending = f"{name} crashed ({signal.strsignal(-status)})"
    return ToolCrashed(cause if "error" in cause.lower() else ending)
