"""What the Python interface returns. `--json` prints the same records."""

import msgspec

from grace.core.speedup import Speedup


class Tuned(msgspec.Struct, frozen=True, omit_defaults=True):
    """`speedup` compares the output's speed with the baseline's, where a workload was timed.

    `stack_growth` has the bytes by which frames grew, and `rejected` counts why candidates lost,
    in words, and `rejected_ids` counts the same by the stable ids of those reasons. `reason` is the
    id of what kept the baseline, where an obstacle or a gate did.

    Under a stack limit, `stack_depth_growth` has the bytes by which the deepest chain of calls from
    each entry point grew, and `stack_unknown` says of an entry why its depth cannot be told.

    `profile` is the file of the profile that GRACE took, if it is built with one.
    """

    input: str
    output: str | None
    objective: str
    llvm: str
    baseline: int
    tuned: int
    fell_back: bool
    pipeline: str | None
    replay: list[list[str]]
    evaluations: int
    failures: int
    seconds: float
    stack_growth: dict[str, int] = {}
    speedup: Speedup | None = None
    rejected: dict[str, int] = {}
    rejected_ids: dict[str, int] = {}
    reason: str | None = None
    stack_depth_growth: dict[str, int] = {}
    stack_unknown: dict[str, str] = {}
    profile: str | None = None

    @property
    def gain(self) -> float:
        return (self.baseline - self.tuned) / self.baseline if self.baseline else 0.0


class Counted(msgspec.Struct, frozen=True):
    input: str
    features: tuple[int, ...]


class Failed(msgspec.Struct, frozen=True):
    input: str
    error: str
