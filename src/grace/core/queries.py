"""What a worker can be asked about a module, and what it answers. All of it is plain data."""

from typing import Literal

import msgspec

from grace.core.outcome import Failure, Measured

# Raise it when a worker would answer an old question differently: it keys the cache.
WORKER_REVISION = 1
Objective = Literal["size", "instcount"]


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


class Slices(_Record, frozen=True):
    modules: tuple[bytes, ...]


class Fingerprint(_Record, frozen=True):
    pass


class Digest(_Record, frozen=True):
    """Equal for modules that differ only in their file's name."""

    value: str


class Job(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    data: bytes
    queries: "list[Query]"


Query = Measure | Audit | Survey | CountFeatures | Slice | Fingerprint
Answer = Measured | Facts | Features | Slices | Digest | Failure
