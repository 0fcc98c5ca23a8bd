"""What a worker can be asked about a module, and what it answers. All of it is plain data."""

import msgspec

from grace.core.application import Application
from grace.core.calls import Node
from grace.core.outcome import Failure, Measured
from grace.core.outline import Bounds
from grace.core.recipe import OptRun, Recipe
from grace.core.stack import StackLimit

# Raise it when a worker would answer an old question differently: it keys the cache.
WORKER_REVISION = 1
HELD_BACK = b""  # sent in place of an answer that will follow later


class _Record(msgspec.Struct, frozen=True, tag=True, array_like=True):
    pass


class Conditions(msgspec.Struct, frozen=True, array_like=True):
    """What a cost depends on besides the module.

    `linked` counts bytes as they are after a link, which keeps only what the `needed` symbols
    reach, if they are given. `cpu` is the processor whose cycles are predicted. `counts_debug`
    counts debug intrinsics, as the paper does. `features` asks for the result's features too.
    An object that cannot keep within the `bounds` has no cost.
    """

    linked: bool = False
    needed: tuple[str, ...] | None = None
    stack: StackLimit | None = None
    cpu: str | None = None
    counts_debug: bool = False
    features: bool = False
    bounds: Bounds | None = None


PLAIN = Conditions()


class Measure(_Record, frozen=True):
    """Run `stages` in turn, each on a copy of the last one's result, and take the cost.

    With `exact`, run them as `opt` would instead: at once, on a freshly parsed module. The
    `tail_runs` follow, and give each function its own passes. `in_process` spares LLVM 10 its
    `opt`, for the many trials of training. An `application` takes the place of all these passes.
    """

    objective: str
    opt_options: tuple[str, ...]
    stages: tuple[str, ...]
    codegen_options: tuple[str, ...] = ()
    exact: bool = False
    per_function: bool = False
    conditions: Conditions = PLAIN
    in_process: bool = False
    tail_runs: tuple[OptRun, ...] = ()
    application: Application | None = None

    @property
    def will_be_linked(self) -> bool:
        return self.conditions.bounds is not None

    def stored_form(self) -> tuple[object, ...]:
        """What keys its answer. Stored training runs hold these very tags and fields."""
        fields = msgspec.structs.astuple(self)[:6]
        conditions = msgspec.structs.astuple(self.conditions)
        if (limit := self.conditions.stack) and not limit.entries:
            conditions = (*conditions[:2], (limit.growth, limit.frames), *conditions[3:])
        conditions = conditions if self.conditions.bounds else conditions[:-1]
        if self.application:
            return "MeasureApplied", *fields, conditions, self.application
        if self.tail_runs:
            return "MeasureWithTails", *fields, conditions, self.tail_runs
        if self.in_process:
            return "MeasureInProcess", *fields, conditions
        if self.conditions != PLAIN:
            return "MeasureUnder", *fields, conditions
        return "Measure", *fields


class DrawGraph(_Record, frozen=True):
    """The call graph after the stem of an `application`, or else of the module as it is."""

    application: Application | None = None


class DrawnGraph(_Record, frozen=True):
    """A recipe cannot decide the inlining of the `fixed` functions, or after a stem their tails."""

    nodes: dict[str, Node]
    fixed: frozenset[str] = frozenset()


class SurveyTables(_Record, frozen=True):
    """What narrowing the tables would save after the stem of an `application`."""

    application: Application


class TableSaving(_Record, frozen=True):
    data_bytes: int


class SizeExcerpt(_Record, frozen=True):
    """Size each kept function of an `Excerpt`. `linked` is as in `Conditions`."""

    shelved: Application
    kept: tuple[str, ...]
    inlined: tuple[str, ...]
    change: Recipe
    linked: bool


class FunctionSize(msgspec.Struct, frozen=True, array_like=True):
    """A function's bytes in flash and on the stack, and the symbols that it imports.

    `code` is the size of its symbol, which leaves out what lies in other sections.
    """

    flash: int
    frame: int
    imports: tuple[str, ...]
    code: int = 0


class FunctionSizes(_Record, frozen=True):
    functions: dict[str, FunctionSize]


class Audit(_Record, frozen=True):
    """Check that `tuned` may stand in for the module, and count its instructions."""

    objective: str
    tuned: bytes
    counts_debug: bool = False


class Render(_Record, frozen=True):
    """The file that `opt` would write for an exact `trial`, had it read the module from `path`."""

    trial: Measure
    path: bytes
    as_text: bool


class Rendered(_Record, frozen=True):
    """It has no `data` where `opt` could write something else."""

    measured: Measured
    data: bytes | None


class Survey(_Record, frozen=True):
    pass


class Facts(_Record, frozen=True):
    triple: str
    instructions: int
    functions: int
    optnone_functions: int
    needs_lowering: bool


class FindPlacement(_Record, frozen=True):
    pass


class Placement(_Record, frozen=True):
    """The `sections` that the source names, and the `functions` in them.

    With each function goes whether inlining it is the optimiser's choice.
    """

    sections: tuple[str, ...]
    functions: dict[str, bool]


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


class Request(msgspec.Struct, frozen=True, array_like=True):
    """A module, and all that a worker is asked about it at once."""

    digest: str
    data: bytes
    queries: "list[Query]"


Query = (
    Measure
    | DrawGraph
    | SizeExcerpt
    | SurveyTables
    | Audit
    | Render
    | Survey
    | FindPlacement
    | CountFeatures
    | Slice
    | Fingerprint
    | Shingle
    | ReadClock
)
Answer = (
    Measured
    | Rendered
    | DrawnGraph
    | FunctionSizes
    | TableSaving
    | Facts
    | Placement
    | Features
    | Slices
    | Digest
    | Shingles
    | CpuTime
    | Failure
)
