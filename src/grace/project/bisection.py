"""Finds the units whose tuning breaks the tests, and the best that each of them can still have."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def admit(
    winners: Sequence[T],
    passes: Callable[[Sequence[T]], bool],
    alternatives: Callable[[T], Iterable[T]],
) -> list[T]:
    """The choices to keep. `passes` has approved exactly this set, or it is empty.

    Each group is tested on top of all that were admitted before it, which also catches two units
    that fail only together.
    """
    admitted: list[T] = []

    def consider(group: Sequence[T]) -> None:
        if passes([*admitted, *group]):
            admitted.extend(group)
        elif len(group) > 1:
            consider(group[: len(group) // 2])
            consider(group[len(group) // 2 :])
        else:
            for other in alternatives(group[0]):
                if passes([*admitted, other]):
                    admitted.append(other)
                    return

    if winners:
        consider(winners)
    return admitted
