"""A recipe: all that GRACE decides for one module. It is what is tried, locked and replayed.

A per-function choice takes one `opt` run for each tail. LLVM 18 and 19 cannot run a pass on one
function, so `forceattrs` masks the others with optnone and restores them afterwards.
"""

from collections.abc import Iterable, Iterator

import msgspec

from grace.core import pipeline
from grace.core.catalogue import Genes
from grace.core.queries import OptRun

MASKING_ATTRIBUTES = ("optnone", "noinline", "minsize", "optsize", "alwaysinline", "optdebug")
_MASK = frozenset({"optnone", "noinline"})


class Tail(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`functions` maps each name to those of its attributes that masking disturbs."""

    genes: Genes
    functions: dict[str, str]

    def __hash__(self) -> int:
        return hash((self.genes, frozenset(self.functions)))


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Run `genes` on the module, then each tail on its own functions."""

    genes: Genes
    tails: tuple[Tail, ...] = ()

    def __str__(self) -> str:
        tails = (
            f"[{len(tail.functions)} functions: {' '.join(tail.genes)}]" for tail in self.tails
        )
        return " ".join((*self.genes, *tails)) or "no passes"

    @property
    def all_genes(self) -> Genes:
        return self.genes + tuple(gene for tail in self.tails for gene in tail.genes)

    @property
    def codegen_options(self) -> tuple[str, ...]:
        return pipeline.options_of(self.genes, "codegen")

    def tail_runs(self, major: int) -> tuple[OptRun, ...]:
        """A run for each tail with the other functions masked, and one that restores them all."""
        active = [tail for tail in self.tails if tail.genes]
        runs = []
        masked: list[Tail] = []
        for tail in [*active, None] if active else ():
            others = [other for other in self.tails if tail and other is not tail]
            flags = (
                *_force((other for other in others if other not in masked), mask=True),
                *_force((other for other in masked if other not in others), mask=False),
            )
            passes = ["forceattrs", *([pipeline.passes_text(tail.genes, major)] if tail else [])]
            runs.append(OptRun(flags, ",".join(passes)))
            masked = others
        return tuple(runs)

    def opt_runs(self, major: int, needs_lowering: bool) -> list[list[str]]:
        """The flags of each `opt` run, whose output is the next one's input."""
        options = pipeline.options_of(self.genes, "opt")
        # A standard pipeline runs forceattrs too, so the stem cannot share a run with the masks.
        stem = OptRun((), pipeline.pipeline_text(self.genes, major, needs_lowering))
        return [
            [*options, *run.options, *pipeline.opt_flags(run.passes, major)]
            for run in (stem, *self.tail_runs(major))
        ]


class Candidate(msgspec.Struct, frozen=True):
    """A recipe, and its cost as shipped."""

    recipe: Recipe
    cost: int


def _force(tails: Iterable[Tail], *, mask: bool) -> Iterator[str]:
    for tail in tails:
        for name, attributes in tail.functions.items():
            own = set(attributes.split())
            before, after = (own, _MASK) if mask else (_MASK, own)
            yield from (f"-force-remove-attribute={name}:{a}" for a in sorted(before - after))
            yield from (f"-force-attribute={name}:{a}" for a in sorted(after - before))
