"""How a trial ends. A failure is a value of its own, and never a cost."""

import msgspec

from grace.core import reasons
from grace.core.reasons import Reason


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
    """LLVM refused the input, or the result is not the same program.

    `culprits` are the functions to blame, where they are known.
    """

    reason: str
    culprits: tuple[str, ...] = ()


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


class Disqualified(msgspec.Struct, frozen=True):
    """A candidate that was to be timed could not be built, or did not behave."""

    reason: Reason


class Outpaced(msgspec.Struct, frozen=True):
    """A timed candidate left the race too early to have a cost. That is no failure."""

    reason: str = "no faster than the leaders"


Outcome = Measured | Failure | Disqualified | Outpaced


def reason_for(failure: Invalid | Crashed | TimedOut | OutOfMemory) -> Reason:
    return {
        Invalid: reasons.INVALID_RESULT,
        Crashed: reasons.LLVM_CRASHED,
        TimedOut: reasons.TRIAL_TIMED_OUT,
        OutOfMemory: reasons.TRIAL_OUT_OF_MEMORY,
    }[type(failure)]
