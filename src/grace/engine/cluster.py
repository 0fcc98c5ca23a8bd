"""Runs trials on a Dask cluster, with the same answers as on one machine.

Each Dask worker keeps a local pool of LLVM workers, so a crash in LLVM comes back as a value and
never takes the Dask worker down. Modules travel through Dask: no file system is shared.
"""

import concurrent.futures
import contextlib
import itertools
import logging
import threading
import time
import uuid
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import distributed
import msgspec

from grace import config
from grace.core.errors import ToolchainError, UsageError
from grace.core.limits import Limits
from grace.core.outcome import Crashed, Skipped
from grace.core.queries import WORKER_REVISION, Answer, Query
from grace.core.trial import Source, Stop
from grace.engine.pool import Batch, LocalPool
from grace.toolchain import discovery
from grace.toolchain.model import Toolchain

_CONNECT_TIMEOUT_S = 20
_STOP_POLL_S = 0.2
_ROLL_CALL_S = 2
_DESERTED_S = 60
_QUERIES_PER_TASK = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Commission:
    """What one run asks of each Dask worker."""

    version: str
    limits: Limits
    revision: int = WORKER_REVISION
    run: str = field(default_factory=lambda: uuid.uuid4().hex)


_pools: dict[_Commission, LocalPool] = {}
_pools_lock = threading.Lock()


def _pool(terms: _Commission, slots: int) -> LocalPool:
    """On a Dask worker: the run's pool. GRACE_LLVM there picks among its toolchains."""
    with _pools_lock:
        if terms not in _pools:
            if terms.revision != WORKER_REVISION:
                raise ToolchainError("it runs another release of GRACE")
            request = config.load({}).llvm or terms.version.partition(".")[0]
            toolchain = discovery.select(request, (), download=False)
            if toolchain.version != terms.version:
                raise ToolchainError(f"it has LLVM {toolchain.version}, not {terms.version}")
            _pools[terms] = LocalPool(toolchain, terms.limits, slots)
        return _pools[terms]


def _objection(terms: _Commission, dask_worker: Any) -> str | None:
    try:
        _pool(terms, dask_worker.state.nthreads)
    except UsageError as error:
        return str(error)
    return None


def _release(terms: _Commission) -> None:
    with _pools_lock:
        if pool := _pools.pop(terms, None):
            pool.close()


def _answer(terms: _Commission, data: bytes, queries: bytes) -> bytes:
    pool = _pool(terms, distributed.get_worker().state.nthreads)
    batch = (Source("", data), msgspec.msgpack.decode(queries, type=list[Query]))
    return msgspec.msgpack.encode(next(pool.run([batch], Stop())))


def _when_settled(future: Any) -> threading.Event:
    settled = threading.Event()
    future.add_done_callback(lambda _: settled.set())
    return settled


class DaskCluster:
    def __init__(self, address: str, toolchain: Toolchain, limits: Limits) -> None:
        self._terms = _Commission(toolchain.version, limits)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._modules: weakref.WeakKeyDictionary[Source, Any] = weakref.WeakKeyDictionary()
        self._verdicts: dict[str, str | None] = {}
        self._accepted: list[str] = []
        self._next_roll_call = self._last_served = 0.0
        self.slots = 0
        try:
            self._client: Any = distributed.Client(  # type: ignore[no-untyped-call]
                address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False
            )
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        try:
            with contextlib.suppress(TimeoutError):
                self._client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_S)
            self._admit(patience_s=0)
        except BaseException:
            self.close()
            raise

    def _admit(self, patience_s: float = _DESERTED_S) -> None:
        """Vet the workers that are new. With none left, wait a while for others to join."""
        with self._lock:
            if (now := time.monotonic()) < self._next_roll_call:
                return
            self._next_roll_call = now + _ROLL_CALL_S
            threads = self._client.nthreads()
            if new := [address for address in threads if address not in self._verdicts]:
                verdicts = self._client.run(_objection, self._terms, workers=new, on_error="return")
                for address, verdict in verdicts.items():
                    self._verdicts[address] = verdict and str(verdict)
                    if verdict:
                        log.warning("refusing the Dask worker %s: %s", address, verdict)
            if accepted := [a for a in threads if self._verdicts.get(a, "unvetted") is None]:
                self._accepted, self._last_served = accepted, now
                self.slots = sum(threads[address] for address in accepted)
            elif now - self._last_served >= patience_s:
                raise ToolchainError(
                    f"the Dask cluster has no worker with LLVM {self._terms.version}"
                )

    def _submit(self, source: Source, queries: list[Query]) -> Any:
        with self._lock:
            if source not in self._modules:
                # Dask copies a task's result to a worker once, and redoes the task if it is lost.
                key = f"module-{source.digest}"
                self._modules[source] = self._client.submit(bytes, source.data, key=key)
            arguments = (self._terms, self._modules[source], msgspec.msgpack.encode(queries))
            return self._client.submit(_answer, *arguments, pure=False, workers=self._accepted)

    def run(self, batches: Sequence[Batch], stop: Stop) -> Iterator[list[Answer]]:
        stop = stop.or_when(self._closing)
        self._admit()
        # A task's answers come all at once, so under a deadline the tasks must be short.
        size = _QUERIES_PER_TASK if stop.deadline == float("inf") else _QUERIES_PER_TASK // 8
        parts = [[qs[i : i + size] for i in range(0, len(qs), size)] for _, qs in batches]
        eligible = self._accepted
        tasks = [
            [(source, part, self._submit(source, part), eligible) for part in some]
            for (source, _), some in zip(batches, parts, strict=True)
        ]
        for some in tasks:
            yield list(itertools.chain.from_iterable(self._result(*task, stop) for task in some))

    def _result(
        self, source: Source, queries: list[Query], future: Any, eligible: list[str], stop: Stop
    ) -> list[Answer]:
        # Future.result takes a time-out, but expiring cancels a fetch that other threads share.
        settled = _when_settled(future)
        while not settled.wait(0 if stop.reached() else _STOP_POLL_S) and not future.done():
            if stop.reached():
                return [Skipped()] * len(queries)
            self._admit()
            if not set(eligible) & set(self._accepted):  # all that might have run it are gone
                future, eligible = self._submit(source, queries), self._accepted
                settled = _when_settled(future)
        try:
            return msgspec.msgpack.decode(future.result(), type=list[Answer])
        except distributed.KilledWorker:
            return [Crashed("the Dask workers that ran it died")] * len(queries)
        except concurrent.futures.CancelledError:
            raise UsageError("the Dask scheduler went away") from None

    def close(self) -> None:
        self._closing.set()
        with contextlib.suppress(OSError, RuntimeError):  # the scheduler may be gone
            self._client.run(_release, self._terms, on_error="ignore")
        self._client.close()
