"""Settings: from flags, then GRACE_* variables, then the nearest grace.toml."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from grace import objectives, stages
from grace.core import places
from grace.core.catalogue import MAX_LENGTH, TIERS, Tier
from grace.core.errors import UsageError, suggestion
from grace.core.files import nearest, read_text

FILE_NAME = places.SETTINGS_NAME
EXCLUDE_VARIABLE = "GRACE_EXCLUDE"
_CHOICES = {"objective": objectives.NAMES, "passes": TIERS}
_Count = Annotated[int, Meta(ge=1)]
_Seconds = Annotated[float, Meta(gt=0)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    objective: str = objectives.DEFAULT
    llvm: str | None = None
    coreset: str | None = None
    top: _Count | None = None
    pick: _Count | None = None
    passes: Tier = "stable"
    refine: str | None = None
    budget: _Seconds | None = None
    jobs: _Count | None = None
    seed: int = 0
    no_cache: bool = False
    cache_size_mb: _Count = 1024
    trial_seconds: _Seconds = 60
    trial_memory_mb: Annotated[int, Meta(ge=64)] = 4096
    command_seconds: _Seconds = 3600
    max_input_mb: Annotated[float, Meta(gt=0)] = 256
    max_sequence_length: _Count = MAX_LENGTH
    scheduler: str | None = None
    exclude: tuple[str, ...] = ()
    max_stack_growth: Annotated[int, Meta(ge=0)] | None = None
    max_slowdown: Annotated[float, Meta(ge=0)] | None = None
    output_varies: bool = False
    strict: bool = False
    mcpu: Annotated[str, Meta(pattern=r"^\w[\w.+-]*$")] | None = None

    @property
    def slots(self) -> int:
        affinity = getattr(os, "sched_getaffinity", None)
        return self.jobs or (len(affinity(0)) if affinity else os.cpu_count() or 1)

    def refinements(self, default: str) -> frozenset[str]:
        typed = (name.strip() for name in (self.refine or default).lower().split(","))
        names = {stages.FORMER_NAMES.get(name, name) for name in typed}
        choices = ("none", "all", *stages.REFINEMENTS)
        if unknown := names - {*choices}:
            raise UsageError(_not_one_of("refine", min(unknown), choices))
        return frozenset(name for name in stages.REFINEMENTS if names & {name, "all"})

    def require_workload(self, run: tuple[str, ...]) -> None:
        if not run and objectives.find(self.objective).is_timed:
            raise UsageError(f"--objective {self.objective} times your workload, so it needs --run")
        if not run and self.max_slowdown is not None:
            raise UsageError("--max-slowdown bounds the time of your workload, so it needs --run")

    def for_builds(self, objective: str) -> "Settings":
        if self.passes == "unsound":
            raise UsageError("builds refuse the unsound passes, which change what a program does")
        return msgspec.structs.replace(self, objective=objective)


def _not_one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    return f"{name} must be one of {', '.join(choices)}, not {value!r}"


def _from_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: {error}") from None
    values = {key.lower().replace("-", "_"): value for key, value in table.items()}
    # The file may come with a stranger's checkout, so it cannot choose what gets run, or where.
    if "scheduler" in values:
        raise UsageError(f"{path}: cannot set a scheduler; use --scheduler or GRACE_SCHEDULER")
    if not str(values.get("llvm", 0)).isdecimal():
        raise UsageError(f"{path}: llvm can only be a major version; use --llvm for a path")
    if isinstance(named := values.get("coreset"), str) and (path.parent / named).is_file():
        values["coreset"] = str(path.parent / named)
    return values


def _patterns(value: Any, origin: str) -> Any:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(p, str | Path) for p in listed):
        return value
    # A comma within braces is a part of its pattern.
    parts = (part.strip() for p in listed for part in re.split(r"[,\n](?![^{]*\})", str(p)))
    patterns = list(filter(None, parts))
    for pattern in patterns:
        if pattern.startswith("!") or not pattern.isprintable():
            cause = "has no exceptions" if pattern[0] == "!" else "needs / between folders"
            raise UsageError(f"{origin}: exclude {cause}, so it cannot read {pattern!r}")
    return patterns


def _checked(name: str, value: Any, origin: str) -> Any:
    if name not in Settings.__struct_fields__:
        hint = suggestion(name, Settings.__struct_fields__)
        raise UsageError(f"{origin}: unknown setting {name}{hint}")
    if name in ("llvm", "coreset"):
        value = str(value)
    elif name == "refine" and isinstance(value, list | tuple):
        value = ",".join(map(str, value)) or "none"
    elif name == "exclude":
        value = _patterns(value, origin)
    elif name == "max_slowdown" and isinstance(value, str):
        value = value.strip().removesuffix("%")
    elif name == "mcpu":
        value = str(value).strip().lower()
    elif name in _CHOICES:
        value = str(value).strip().lower()
        if value not in _CHOICES[name]:
            raise UsageError(f"{origin}: {_not_one_of(name, value, _CHOICES[name])}")
    try:
        settings = msgspec.convert({name: value}, Settings, strict=False)
        settings.refinements("none")
    except (msgspec.ValidationError, UsageError) as error:
        cause = str(error).partition(" - at ")[0]
        raise UsageError(f"{origin}: bad {name} {value!r}: {cause}") from None
    return getattr(settings, name)


def resolve(flags: Mapping[str, Any], start: Path = Path()) -> dict[str, tuple[Any, str]]:
    """Each setting that something sets, with its value and where that comes from."""
    found: dict[str, tuple[Any, str]] = {}
    if path := nearest(FILE_NAME, start):
        found |= {name: (value, str(path)) for name, value in _from_file(path).items()}
    for name in Settings.__struct_fields__:
        if text := os.environ.get(variable := f"GRACE_{name.upper()}", "").strip():
            found[name] = (text, variable)
    found |= {n: (v, f"--{n.replace('_', '-')}") for n, v in flags.items() if v is not None}
    return {n: (_checked(n, value, origin), origin) for n, (value, origin) in found.items()}


def excluded_by_file(path: Path) -> tuple[str, ...]:
    values = {name: _checked(name, value, str(path)) for name, value in _from_file(path).items()}
    return tuple(values.get("exclude", ()))


def excluded_by_variable() -> tuple[str, ...]:
    return tuple(_patterns(os.environ.get(EXCLUDE_VARIABLE, ""), EXCLUDE_VARIABLE))


def load(
    flags: Mapping[str, Any], start: Path = Path(), defaults: Mapping[str, Any] | None = None
) -> Settings:
    """`exclude` is only the caller's own: `Exclusion` adds that of every other origin."""
    chosen = {name: value for name, (value, _) in resolve(flags, start).items()}
    if flags.get("exclude") is None:
        chosen.pop("exclude", None)
    return Settings(**{**(defaults or {}), **chosen})
