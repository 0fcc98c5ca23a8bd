"""How a trial ends. A failure is a value of its own, and never a cost."""

import msgspec


class _Record(msgspec.Struct, frozen=True, tag=True, array_like=True):
    pass


class FunctionCost(msgspec.Struct, frozen=True, array_like=True):
    """`attributes` holds those that masking the function with optnone has to change."""

    cost: int
    attributes: tuple[str, ...]


class Measured(_Record, frozen=True):
    cost: int
    functions: dict[str, FunctionCost] | None = None
    features: tuple[int, ...] = ()


class Invalid(_Record, frozen=True):
    """LLVM refused the input, or the result is not the same program."""

    reason: str


class Crashed(_Record, frozen=True):
    reason: str


class TimedOut(_Record, frozen=True):
    reason: str


class OutOfMemory(_Record, frozen=True):
    reason: str


class Skipped(_Record, frozen=True):
    """The search was stopped first, so this is no trial at all."""

    reason: str = "stopped"


Failure = Invalid | Crashed | TimedOut | OutOfMemory | Skipped
Outcome = Measured | Failure
