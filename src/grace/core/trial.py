"""The one question that search asks: what does this recipe cost on this program?"""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple, Protocol

from grace.core.catalogue import Genes
from grace.core.outcome import Failure, Outcome
from grace.core.queries import DrawnGraph, Facts, FunctionSizes, TableSaving
from grace.core.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Source:
    """IR as text or bitcode, not yet known to be valid."""

    name: str
    data: bytes = field(repr=False)
    digest: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "digest", hashlib.sha256(self.data).hexdigest()[:32])


@dataclass(frozen=True, eq=False)
class Program:
    source: Source
    facts: Facts


@dataclass(slots=True, init=False, unsafe_hash=True)
class Trial:
    """A recipe to measure on a program. Bare `genes` stand for the recipe that has nothing else.

    At each of the `cuts` the module is copied, so trials can share the work before it.

    A copy can shift a cost slightly. The cuts belong to the trial so that its outcome depends on
    nothing else; an `exact` trial makes no copy and gives what stock `opt` gives.
    """

    program: Program
    recipe: Recipe
    cuts: tuple[int, ...]
    exact: bool
    per_function: bool

    def __init__(
        self,
        program: Program,
        genes: Genes = (),
        cuts: tuple[int, ...] = (),
        exact: bool = False,
        per_function: bool = False,
        *,
        recipe: Recipe | None = None,
    ) -> None:
        self.program = program
        self.recipe = recipe or Recipe(genes)
        self.cuts = cuts
        self.exact = exact
        self.per_function = per_function

    @property
    def genes(self) -> Genes:
        return self.recipe.genes


class Evaluator(Protocol):
    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        """Return one outcome per trial, in the same order."""


class Excerpt(NamedTuple):
    """The `kept` functions of a program as the stem of `shelved` leaves it, after `change`.

    The sequence of `change` puts the `inlined` functions into the kept ones.
    """

    shelved: Recipe
    kept: tuple[str, ...]
    inlined: tuple[str, ...]
    change: Recipe


class PartEvaluator(Evaluator, Protocol):
    """An evaluator that also answers about parts of a program."""

    def graph(self, program: Program, recipe: Recipe | None) -> DrawnGraph | Failure:
        """The call graph after the recipe's stem, or with none before any pass."""

    def table_saving(self, program: Program, recipe: Recipe) -> TableSaving | Failure:
        """What narrowing the tables would save after the recipe's stem."""

    def size(self, program: Program, excerpts: Sequence[Excerpt]) -> list[FunctionSizes | Failure]:
        """Return one answer per excerpt, in the same order."""


@dataclass(frozen=True)
class Stop:
    """Ends a search at a `time.monotonic` deadline, or when one of the events is set.

    A trial that has begun may go on for `leeway_s` more, which spares its worker all that it holds.
    """

    deadline: float = float("inf")
    events: tuple[Event, ...] = ()
    leeway_s: float = 0

    @property
    def has_deadline(self) -> bool:
        return self.deadline != float("inf")

    @property
    def seconds_left(self) -> float | None:
        return max(self.deadline - time.monotonic(), 0) if self.has_deadline else None

    def until(self, deadline: float, leeway_s: float = 0) -> "Stop":
        return Stop(deadline, self.events, leeway_s)

    def reached(self) -> bool:
        return time.monotonic() >= self.deadline or any(map(Event.is_set, self.events))

    def or_when(self, event: Event) -> "Stop":
        return Stop(self.deadline, (*self.events, event), self.leeway_s)


NEVER = Stop()


def branch_points(sequences: Iterable[Genes]) -> dict[Genes, tuple[int, ...]]:
    """For each sequence, the lengths after which another one parts from it."""
    distinct = dict.fromkeys(sequences)
    sharing = Counter(s[:length] for s in distinct for length in range(1, len(s) + 1))
    return {
        s: tuple(n for n in range(1, len(s)) if sharing[s[:n]] > sharing[s[: n + 1]])
        for s in distinct
    }
