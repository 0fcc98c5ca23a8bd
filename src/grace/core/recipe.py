"""A recipe: all that GRACE decides for one module. It is what is tried, locked and replayed.

Stock `opt` cannot run a pass on one function. It builds a recipe's masked `tails` with one run for
each, in which `forceattrs` masks the other functions with optnone. That is too slow for more than a
few, so `inlining` and `functions` are applied through libLLVM, as is the narrowing of tables.
"""

from collections.abc import Iterable, Iterator, Mapping

import msgspec

from grace.core import catalogue, pipeline
from grace.core.catalogue import Genes

MASKING_ATTRIBUTES = ("optnone", "noinline", "minsize", "optsize", "alwaysinline", "optdebug")
_MASK = frozenset({"optnone", "noinline"})


class OptRun(msgspec.Struct, frozen=True, array_like=True):
    """A pipeline, and the LLVM options that hold for it alone."""

    options: tuple[str, ...]
    passes: str


class Tail(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`functions` maps each name to those of its attributes that masking disturbs."""

    genes: Genes
    functions: dict[str, str]

    def __hash__(self) -> int:
        return hash((self.genes, frozenset(self.functions)))


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Run `genes` on the module, then each tail on its own functions.

    `inlining` says of some callees whether they are inlined at all their calls, or at none.
    `functions` has the tail of each function that has one, as genes with spaces between them. With
    `narrows_tables`, constant tables take the fewest bytes that hold them once `genes` have run.
    """

    genes: Genes
    tails: tuple[Tail, ...] = ()
    inlining: dict[str, bool] = {}
    functions: dict[str, str] = {}
    narrows_tables: bool = False

    def __hash__(self) -> int:
        return hash((self.genes, self.tails, frozenset(self.inlining), frozenset(self.functions)))

    def __str__(self) -> str:
        parts = [
            *self.genes,
            *(f"[{len(tail.functions)} functions: {' '.join(tail.genes)}]" for tail in self.tails),
            *[f"[inlining of {len(self.inlining)} callees]"] * bool(self.inlining),
            *["[narrow tables]"] * self.narrows_tables,
            *[f"[tails of {len(self.functions)} functions]"] * bool(self.functions),
        ]
        return " ".join(parts) or "no passes"

    @property
    def needs_library(self) -> bool:
        return bool(self.inlining or self.functions or self.narrows_tables)

    @property
    def has_tails(self) -> bool:
        return bool(self.functions or self.tails)

    @property
    def all_genes(self) -> Genes:
        masked = (gene for tail in self.tails for gene in tail.genes)
        return (*self.genes, *masked, *" ".join(self.functions.values()).split())

    @property
    def stem(self) -> "Recipe":
        """The part that acts on the module's IR as a whole."""
        options = self.codegen_options
        genes = tuple(gene for gene in self.genes if gene not in options)
        return Recipe(genes, inlining=self.inlining, narrows_tables=self.narrows_tables)

    def with_genes(self, genes: Iterable[str]) -> "Recipe":
        return msgspec.structs.replace(self, genes=catalogue.normal(genes))

    def with_one_pipeline(self) -> "Recipe":
        """Of LLVM's standard pipelines, only the last is left."""
        places = [n for n, gene in enumerate(self.genes) if gene.startswith(("default<", "lto<"))]
        return self.with_genes(gene for n, gene in enumerate(self.genes) if n not in places[:-1])

    def with_inlining(self, inlining: Mapping[str, bool]) -> "Recipe":
        return msgspec.structs.replace(self, inlining=dict(sorted(inlining.items())))

    def with_narrow_tables(self) -> "Recipe":
        return msgspec.structs.replace(self, narrows_tables=True)

    def with_tails(self, tails: Mapping[str, Genes]) -> "Recipe":
        functions = {name: " ".join(tail) for name, tail in sorted(tails.items()) if tail}
        return msgspec.structs.replace(self, functions=functions)

    def without_tails(self) -> "Recipe":
        return msgspec.structs.replace(self, tails=(), functions={})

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
