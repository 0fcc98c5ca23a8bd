"""Puts questions to the workers: each once, through the cache, spread over every core."""

import contextlib
import hashlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import Self, TypeVar

import msgspec

from grace.core.errors import InputError
from grace.core.outcome import Crashed, Failure, OutOfMemory, Skipped, TimedOut, reason_for
from grace.core.queries import (
    WORKER_REVISION,
    Answer,
    CountFeatures,
    CpuTime,
    Facts,
    Features,
    Measure,
    Query,
    Rendered,
    Survey,
)
from grace.core.trial import NEVER, Program, Source, Stop
from grace.engine.cache import Cache
from grace.engine.pool import Backend
from grace.toolchain.bitcode import is_bitcode
from grace.toolchain.model import Toolchain

# These are large, or depend on the clock, the limits or the machine, so they are never stored.
_TRANSIENT = (Rendered, Crashed, TimedOut, OutOfMemory, Skipped, CpuTime)
_ROWS_PER_COMMIT = 2000
T = TypeVar("T")
_decoder: msgspec.msgpack.Decoder[Answer] = msgspec.msgpack.Decoder(Answer)
_encode = msgspec.msgpack.encode


class Engine:
    def __init__(self, toolchain: Toolchain, backend: Backend, cache: Cache) -> None:
        self.toolchain = toolchain
        self.slots = backend.slots
        self._backend = backend
        self._cache = cache
        self._salt = f"{WORKER_REVISION} {toolchain.build}"
        self._clients = 0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._backend.close()
        self._cache.close()

    @contextlib.contextmanager
    def client(self) -> Iterator[None]:
        """Marks one input as in progress. While there are fewer than cores, each is split up."""
        with self._lock:
            self._clients += 1
        try:
            yield
        finally:
            with self._lock:
                self._clients -= 1

    def _key(self, digest: str, question: object) -> bytes:
        if isinstance(question, Measure):
            question = question.stored_form()
        # The module's digest leads, so that its rows lie together in the index.
        whole = hashlib.sha256(_encode((self._salt, digest, question))).digest()
        return bytes.fromhex(digest[:8]) + whole[:16]

    def recall(self, source: Source, question: object, shape: type[T]) -> T | None:
        """What `remember` stored: something that stock tools measured, outside the workers."""
        stored = self._cache.get([self._key(source.digest, question)])
        with contextlib.suppress(msgspec.DecodeError, TypeError):
            return next((msgspec.msgpack.decode(v, type=shape) for v in stored.values()), None)
        return None

    def remember(self, source: Source, question: object, cost: object) -> None:
        self._cache.put([(self._key(source.digest, question), _encode(cost))])

    def ask(self, questions: Sequence[tuple[Source, Query]], stop: Stop = NEVER) -> list[Answer]:
        keys = [self._key(source.digest, query) for source, query in questions]
        known: dict[bytes, Answer] = {}
        for key, value in self._cache.get(keys).items():
            with contextlib.suppress(msgspec.DecodeError, TypeError):  # damaged: ask again
                known[key] = _decoder.decode(value)
        unknown: dict[Source, dict[bytes, Query]] = {}
        for key, (source, query) in zip(keys, questions, strict=True):
            if key not in known:
                unknown.setdefault(source, {})[key] = query
        parts = self._split(unknown)
        batches = [(source, [query for _, query in part]) for source, part in parts]
        rows = []
        try:
            for (_, part), answers in zip(parts, self._backend.run(batches, stop), strict=True):
                for (key, _), answer in zip(part, answers, strict=True):
                    known[key] = answer
                    if not isinstance(answer, _TRANSIENT):
                        rows.append((key, _encode(answer)))
                if len(rows) >= _ROWS_PER_COMMIT:
                    self._cache.put(rows)
                    rows = []
        finally:
            self._cache.put(rows)
        return [known[key] for key in keys]

    def _split(
        self, unknown: dict[Source, dict[bytes, Query]]
    ) -> list[tuple[Source, list[tuple[bytes, Query]]]]:
        ways = math.ceil(self.slots / max(1, self._clients) / max(1, len(unknown)))
        parts = []
        for source, queries in unknown.items():
            ordered = _by_prefix(queries)
            length = math.ceil(len(ordered) / ways)
            parts += [(source, ordered[i : i + length]) for i in range(0, len(ordered), length)]
        return parts

    def load(self, sources: Sequence[Source]) -> list[Program | InputError]:
        answers = self.ask([(source, Survey()) for source in sources])
        return [
            Program(source, answer) if isinstance(answer, Facts) else self.refusal(source, answer)
            for source, answer in zip(sources, answers, strict=True)
        ]

    def refusal(self, source: Source, answer: Answer) -> InputError:
        assert isinstance(answer, Failure)
        reason = answer.reason.removeprefix("IR:").strip().removeprefix("error: ")
        if isinstance(answer, TimedOut | OutOfMemory):
            reason = f"{reason}. {reason_for(answer).advice}"
        elif "Producer:" in reason:
            reason = (
                f"bitcode from a newer LLVM, or damaged; pick its release with --llvm ({reason})"
            )
        elif not reason.startswith("invalid IR") and self._is_unreadable_bitcode(source):
            reason = f"damaged bitcode, or bitcode from a newer LLVM ({reason})"
        return InputError(f"{source.name}: {reason}")

    def _is_unreadable_bitcode(self, source: Source) -> bool:
        """A query may also fail after its module was read, which is no fault of the file."""
        return is_bitcode(source.data) and not isinstance(self.ask([(source, Survey())])[0], Facts)

    def features(self, programs: Sequence[Program]) -> list[tuple[int, ...]]:
        """Each program's Autophase features."""
        features = []
        answers = self.ask([(program.source, CountFeatures()) for program in programs])
        for program, answer in zip(programs, answers, strict=True):
            if not isinstance(answer, Features):
                raise self.refusal(program.source, answer)
            features.append(answer.values)
        return features


def _by_prefix(queries: dict[bytes, Query]) -> list[tuple[bytes, Query]]:
    """Trials with a common prefix follow one another, to share its result. Otherwise the order
    holds, so that a search cut short has tried the head of the coreset."""
    first_seen: dict[object, int] = {}

    def place(item: tuple[bytes, Query]) -> list[int]:
        query = item[1]
        steps = (query.opt_options, *query.stages) if isinstance(query, Measure) else ()
        return [first_seen.setdefault(steps[: n + 1], len(first_seen)) for n in range(len(steps))]

    return sorted(queries.items(), key=place)
