"""A verdict: what the launcher did with one step."""

from typing import NamedTuple

from grace.core.reasons import Reason


class Verdict(NamedTuple):
    """`before` and `after` are bytes, where they are known. `message` is for the build's output.

    One that `departs` did not ship what the lock file records, though the step can be tuned.
    """

    reason: Reason
    before: int = 0
    after: int = 0
    message: str = ""
    departs: bool = False
