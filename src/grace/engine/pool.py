"""The workers of one machine."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from grace.core.limits import Limits
from grace.core.queries import Answer, Query
from grace.core.trial import Source, Stop
from grace.engine.process import Worker
from grace.toolchain.model import Toolchain

Batch = tuple[Source, list[Query]]


class Backend(Protocol):
    slots: int

    def run(self, batches: Sequence[Batch], stop: Stop) -> Iterator[list[Answer]]:
        """Yield each batch's answers, in order. Safe to call from several threads."""

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, toolchain: Toolchain, limits: Limits, slots: int) -> None:
        self.slots = slots
        self._idle = [Worker(toolchain, limits) for _ in range(slots)]
        self._lock = threading.Lock()
        self._threads = ThreadPoolExecutor(slots, thread_name_prefix="grace-worker")
        self._closing = threading.Event()

    def run(self, batches: Sequence[Batch], stop: Stop) -> Iterator[list[Answer]]:
        return self._threads.map(lambda batch: self._run(batch, stop), batches)

    def _run(self, batch: Batch, stop: Stop) -> list[Answer]:
        source, queries = batch
        with self._lock:
            # The worker that had this module last still holds it parsed.
            warm = (worker for worker in self._idle if worker.last_digest == source.digest)
            worker = next(warm, self._idle[0])
            self._idle.remove(worker)
        try:
            return worker.run(source, queries, stop.or_when(self._closing))
        finally:
            with self._lock:
                self._idle.append(worker)

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._idle:
            worker.close()
