"""Runs a stock tool, and turns its failure into one line."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path


class CommandFailed(Exception):
    """The message is the tool's own first error."""


def first_error(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    errors = (line for line in lines if re.search(r"error\b", line, re.IGNORECASE))
    return next(errors, lines[0] if lines else "")


def run_tool(
    arguments: Sequence[str | Path], directory: Path | None = None, timeout_s: float | None = None
) -> str:
    """Return the tool's standard output."""
    name = Path(arguments[0]).name
    try:
        # Its own process group keeps Ctrl-C from spoiling the output that Ctrl-C asks for.
        done = subprocess.run(
            arguments,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout_s,
            process_group=0,
        )
    except subprocess.TimeoutExpired:
        raise CommandFailed(f"{name} took longer than {timeout_s:.0f} s") from None
    except OSError as error:
        raise CommandFailed(f"cannot run {name}: {error.strerror}: {error.filename}") from None
    if done.returncode != 0:
        raise CommandFailed(first_error(done.stderr) or f"{name} exited with {done.returncode}")
    return done.stdout
