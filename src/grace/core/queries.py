"""What a worker can be asked about a module, and what it answers. All of it is plain data."""

from typing import Literal

import msgspec

from grace.core.outcome import Failure, Measured

# Raise it when a worker would answer an old question differently: it keys the cache.
WORKER_REVISION = 1
HELD_BACK = b""  # sent in place of an answer that will follow later
Objective = Literal["size", "instcount", "cycles", "runtime"]
# These measure an object file, with its links and frames. The paper's two measure IR.
OBJECT_OBJECTIVES: tuple[Objective, ...] = ("size", "runtime")


class _Record(msgspec.Struct, frozen=True, tag=True, array_like=True):
    pass


class Measure(_Record, frozen=True):
    """Run `stages` in turn, each on a copy of the last one's result, and take the cost.

    With `exact`, run them as `opt` would instead: at once, on a freshly parsed module.
    """

    objective: Objective
    opt_options: tuple[str, ...]
    stages: tuple[str, ...]
    codegen_options: tuple[str, ...] = ()
    exact: bool = False
    per_function: bool = False


class StackLimit(msgspec.Struct, frozen=True, array_like=True):
    """No function's frame may exceed its size in `frames`, or else zero, by more than `growth`."""

    growth: int
    frames: dict[str, int]


class Conditions(msgspec.Struct, frozen=True, array_like=True):
    """What a cost depends on besides the module.

    `linked` counts bytes as they are after a link, which keeps only what the `needed` symbols
    reach, if they are given. `cpu` is the processor whose cycles are predicted. `counts_debug`
    counts debug intrinsics, as the paper does. `features` asks for the result's features too.
    """

    linked: bool = False
    needed: tuple[str, ...] | None = None
    stack: StackLimit | None = None
    cpu: str | None = None
    counts_debug: bool = False
    features: bool = False


PLAIN = Conditions()


class MeasureUnder(Measure, frozen=True):
    """A record of its own, so that a plain `Measure` keeps the cache key of stored runs."""

    conditions: Conditions = PLAIN


class MeasureInProcess(MeasureUnder, frozen=True):
    """An instruction count on LLVM 10 without its `opt`, for the many trials of training."""


def conditions_of(query: Measure) -> Conditions:
    return query.conditions if isinstance(query, MeasureUnder) else PLAIN


class Audit(_Record, frozen=True):
    """Check that `tuned` may stand in for the module, and count its instructions."""

    objective: Objective
    tuned: bytes


class Survey(_Record, frozen=True):
    pass


class Facts(_Record, frozen=True):
    triple: str
    instructions: int
    functions: int
    optnone_functions: int
    needs_lowering: bool


class CountFeatures(_Record, frozen=True):
    pass


class Features(_Record, frozen=True):
    values: tuple[int, ...]


class Slice(_Record, frozen=True):
    """Cut out up to `count` modules, each a function with its callees."""

    count: int
    min_instructions: int
    max_instructions: int
    seed: int
    keeps_debug: bool = False


class Slices(_Record, frozen=True):
    modules: tuple[bytes, ...]


class Fingerprint(_Record, frozen=True):
    pass


class Digest(_Record, frozen=True):
    """Equal for modules that differ only in their file's name."""

    value: str


class Shingle(_Record, frozen=True):
    pass


class Shingles(_Record, frozen=True):
    """Hashes of the short runs of instructions in a module, with no regard to any name."""

    values: frozenset[int]


class ReadClock(_Record, frozen=True):
    pass


class CpuTime(_Record, frozen=True):
    """Used so far by the worker that answers, and by the tools that it has run."""

    seconds: float


class Job(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    data: bytes
    queries: "list[Query]"


Query = (
    Measure
    | MeasureUnder
    | MeasureInProcess
    | Audit
    | Survey
    | CountFeatures
    | Slice
    | Fingerprint
    | Shingle
    | ReadClock
)
Answer = Measured | Facts | Features | Slices | Digest | Shingles | CpuTime | Failure
