"""Many sequences end in identical IR, which need be measured only once."""

import hashlib
from collections.abc import Callable

import msgspec

_REMEMBERED = 20_000


class Memo:
    def __init__(self) -> None:
        self._known: dict[bytes, int] = {}

    def get(self, question: object) -> int | None:
        return self._known.get(_key(question))

    def cost(self, question: object, measure: Callable[[], int]) -> int:
        key = _key(question)
        if key not in self._known:
            if len(self._known) == _REMEMBERED:
                del self._known[next(iter(self._known))]
            self._known[key] = measure()
        return self._known[key]


def _key(question: object) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(question)).digest()
