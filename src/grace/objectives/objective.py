"""What every objective provides: facts about itself, a meter for search, and a cost as shipped."""

import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple, Protocol

from grace.core.catalogue import Aim, Genes
from grace.core.queries import Measure
from grace.core.trial import Stop
from grace.ir.text import Text
from grace.llvm.module import Module
from grace.toolchain.model import Toolchain


class Reading(NamedTuple):
    """A module's cost, and each function's by name where the query asks for that."""

    total: int
    functions: Mapping[str, int] = {}


class Untuned(Protocol):
    """The program of a trial before any pass: parsed, as it was given, and its length."""

    @property
    def root(self) -> Module: ...
    @property
    def data(self) -> bytes: ...
    @property
    def instructions(self) -> int: ...


class Meter(abc.ABC):
    """Estimates costs inside a worker, for as long as that lives."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    @abc.abstractmethod
    def read(
        self, module: Module, query: Measure, untuned: Untuned
    ) -> Reading | Callable[[], Reading]:
        """A function in place of the reading says that it is cheaper if it is asked for late."""

    @abc.abstractmethod
    def read_text(self, text: Text, query: Measure) -> Reading:
        """The same with stock tools, for a toolchain that has no shared libLLVM."""


@dataclass(frozen=True, kw_only=True)
class Shipment:
    """One recipe as stock tools build it. `file` gives its output in a form such as ".o"."""

    toolchain: Toolchain
    triple: str
    cpu: str | None
    needed: frozenset[str] | None
    stop: Stop
    file: Callable[[str], Path]
    count_instructions: Callable[[], int]


class Objective(abc.ABC):
    name: ClassVar[str]
    # What a cost counts, what the baseline is called, and what users should know of the figures.
    measure: ClassVar[str]
    baseline_name: ClassVar[str]
    caveat: ClassVar[str] = ""

    # The pipeline to beat, and the -O level of a file whose flags give none.
    standard: ClassVar[Genes]
    level: ClassVar[str]
    # The same for a link, which has the whole program.
    link_standard: ClassVar[Genes] = ("lto<Oz>",)
    aim: ClassVar[Aim | None] = None
    meter: ClassVar[type[Meter]]
    tools: ClassVar[tuple[str, ...]] = ()

    # It judges an object, with its links and frames, against the compiler's own. Otherwise it
    # judges IR, against `standard`.
    measures_object: ClassVar[bool] = False
    # Only the user's workload can say what a candidate costs.
    is_timed: ClassVar[bool] = False
    # It counts IR alone, so a worker's figure is exact and LLVM 10 can serve.
    counts_instructions: ClassVar[bool] = False
    # Its meter can give each function's cost.
    prices_functions: ClassVar[bool] = False
    # Its cost is about the sum of the functions' bytes, which excerpts of the module can give.
    sizes_parts: ClassVar[bool] = False
    # Its costs depend on the setting `mcpu`.
    models_processor: ClassVar[bool] = False

    # What `tune` does where the user does not say, and sequences that it tries after any coreset.
    default_refine: ClassVar[str] = "append,functions"
    default_top: ClassVar[int | None] = None
    also_tried: ClassVar[tuple[Genes, ...]] = ()

    # For training, in runs of default<Oz>: what a trial costs besides its passes, and what a
    # child's own passes may cost before it is thinned out.
    trial_overhead: ClassVar[float]
    thrift: ClassVar[float] = 1.0
    # Passes that training also tries ahead of `standard`, and what it asks of each module.
    prelude: ClassVar[Genes] = ()
    corpus_needs: ClassVar[str] = ""

    def coreset_name(self, triple: str, major: int | None) -> str:
        """The shipped coreset that suits a module."""
        return self.name

    def quick_top(self, triple: str) -> int:
        """How many sequences a search tries that a build waits for."""
        return 16

    def processor(self, triple: str, chosen: str | None) -> str | None:
        """The processor that costs are for, if they depend on one."""
        return None

    def shipped_cost(self, shipment: Shipment) -> int:
        """The cost of a recipe's real output. A timed objective has none without a workload."""
        raise NotImplementedError(f"{self.name} has no cost without a workload")
