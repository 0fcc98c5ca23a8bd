"""Finds the toolchain, and opens the engine, that a set of settings describes."""

import logging
from pathlib import Path

from grace.config import Settings
from grace.core.errors import missing_extra
from grace.core.folders import cache_dir
from grace.core.limits import Limits
from grace.engine.cache import Cache
from grace.engine.engine import Engine
from grace.engine.pool import Backend, LocalPool
from grace.toolchain import discovery
from grace.toolchain.model import READING_MAJORS, TUNING_MAJORS, Toolchain

log = logging.getLogger(__name__)


def warn_about_tier(settings: Settings) -> None:
    if settings.passes == "unsound":
        log.warning("--passes unsound admits passes that change what a program does; ship nothing")


def select_toolchain(settings: Settings, tools: tuple[str, ...], *, only_reads: bool) -> Toolchain:
    """LLVM 10 serves only where nothing but IR is read or counted, and is never a default."""
    majors = READING_MAJORS if only_reads and settings.llvm else TUNING_MAJORS
    toolchain = discovery.select(settings.llvm, tools, majors)
    log.debug("using LLVM %s in %s", toolchain.version, toolchain.prefix)
    return toolchain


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
            from grace.engine.cluster import DaskCluster
        except ImportError as error:
            raise missing_extra("cluster", error) from None
        backend = DaskCluster(settings.scheduler, toolchain, limits)
    else:
        backend = LocalPool(toolchain, limits, settings.slots)
    if work_dir:
        return Engine(toolchain, backend, Cache(work_dir))
    cache = Cache(None if settings.no_cache else cache_dir(), settings.cache_size_mb)
    return Engine(toolchain, backend, cache)
