"""Builds the engine that a set of settings describes."""

import logging
from pathlib import Path

from grace.config import Settings
from grace.core.errors import UsageError
from grace.core.folders import cache_dir
from grace.engine.cache import Cache
from grace.engine.engine import Engine
from grace.engine.pool import Backend, LocalPool
from grace.engine.process import Limits
from grace.toolchain.model import READING_MAJORS, TUNING_MAJORS, Toolchain

log = logging.getLogger(__name__)


def warn_about_tier(settings: Settings) -> None:
    if settings.passes == "unsound":
        log.warning("--passes unsound admits passes that change what a program does; ship nothing")


def reading_majors(settings: Settings) -> tuple[int, ...]:
    """LLVM 10 is never a default."""
    return READING_MAJORS if settings.llvm else TUNING_MAJORS


def majors_for(settings: Settings, tools: tuple[str, ...]) -> tuple[int, ...]:
    """LLVM 10 serves only where nothing but IR is counted."""
    is_counting = settings.objective == "instcount" and "clang" not in tools
    return reading_majors(settings) if is_counting else TUNING_MAJORS


def require_workload(settings: Settings, run: str | None) -> None:
    if not run and settings.objective == "runtime":
        raise UsageError("--objective runtime times your workload, so it needs --run")
    if not run and settings.max_slowdown is not None:
        raise UsageError("--max-slowdown bounds the time of your workload, so it needs --run")


def missing_extra(extra: str, error: ImportError) -> UsageError:
    return UsageError(
        f"this needs {error.name}; in GRACE's checkout, run: pip install '.[{extra}]'"
    )


def open_engine(settings: Settings, toolchain: Toolchain, work_dir: Path | None = None) -> Engine:
    """With `work_dir`, results are kept there, all of them, in place of the shared cache."""
    if toolchain.is_unknown:
        log.warning(
            "LLVM %s is newer than this GRACE knows: passes that it lacks are left out, and its "
            "bugs are unknown, so use --check",
            toolchain.version,
        )
    limits = Limits(settings.trial_seconds, settings.trial_memory_mb)
    backend: Backend
    if settings.scheduler:
        try:
            from grace.engine.cluster import Cluster
        except ImportError as error:
            raise missing_extra("cluster", error) from None
        backend = Cluster(settings.scheduler, toolchain, limits)
    else:
        backend = LocalPool(toolchain, limits, settings.slots)
    if work_dir:
        return Engine(toolchain, backend, Cache(work_dir))
    cache = Cache(None if settings.no_cache else cache_dir(), settings.cache_size_mb)
    return Engine(toolchain, backend, cache)
