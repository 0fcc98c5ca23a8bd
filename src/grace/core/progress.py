"""How long jobs say where they are."""

from collections.abc import Callable

# Called with what is being done, how much of it is finished, and how much there is.
Progress = Callable[[str, int, int], None]


def silent(task: str, done: int, total: int) -> None:
    pass
