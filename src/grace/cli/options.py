"""The options that several commands share. None means: leave it to GRACE_* or grace.toml."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(negative=())]
Repeated = Annotated[list[str] | None, Parameter(negative=())]
# Whatever follows `--`; the entry point splits it off, so the parser never sees it.
ClangFlags = Annotated[tuple[str, ...], Parameter(parse=False)]


def comma_list(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    llvm: str | None = None
    "A major version or an install prefix. Default: the clang on PATH, else the newest found."
    jobs: Annotated[int | None, Parameter(alias="-j")] = None
    "Workers to run. Default: one a core."
    seed: int | None = None
    "Seed of every random choice. Default: 0."
    no_cache: Annotated[bool | None, Parameter(negative=())] = None
    "Neither read nor write the result cache."
    trial_seconds: float | None = None
    "Time limit of one trial, for each megabyte of IR. Default: 60."
    trial_memory_mb: int | None = None
    "Memory limit of one worker. Default: 4096."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SearchOptions(EngineOptions):
    objective: str | None = None
    "size (default), runtime (measured), instcount, or cycles (a static estimate)."
    mcpu: str | None = None
    "The processor whose cycles are predicted. Default on x86-64: skylake."
    passes: str | None = None
    "stable (default), experimental (has known miscompiles) or unsound (changes meaning)."
    scheduler: str | None = None
    "Run the trials on the Dask cluster at this address."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BenchOptions(SearchOptions):
    objective: str | None = None
    "instcount (default), size, or cycles (a static estimate)."


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TuneOptions(SearchOptions):
    coreset: str | None = None
    "A shipped coreset's name or a file. Default: by objective and target."
    top: int | None = None
    "Use only the coreset's first N sequences."
    pick: int | None = None
    "Use only the N sequences that the coreset's model ranks highest for each module."
    refine: str | None = None
    """none, all, or a comma list of tables, prefix, join, ga, append (also called tails),
    options, inlining, functions."""
    budget: float | None = None
    "Seconds to spend at most; the best result so far is kept."
    max_stack_growth: int | None = None
    "Reject a candidate that deepens the stack by more bytes. Default on bare metal: 64."
    max_slowdown: str | None = None
    "Reject a candidate that makes --run slower by more percent."
    output_varies: Annotated[bool | None, Parameter(negative=())] = None
    "Do not compare what --run prints."
