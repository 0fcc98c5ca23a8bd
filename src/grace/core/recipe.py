"""How to turn a module into its tuned form with stock `opt`.

A per-function choice takes one `opt` run for each tail. LLVM 18 and 19 cannot run a pass on one
function, so `forceattrs` masks the others with optnone and restores them afterwards.
"""

from collections.abc import Iterable, Iterator

import msgspec

from grace.core import pipeline
from grace.core.catalogue import Genes

MASKING_ATTRIBUTES = ("optnone", "noinline", "minsize", "optsize", "alwaysinline", "optdebug")
_MASK = frozenset({"optnone", "noinline"})


class Tail(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`functions` maps each name to those of its attributes that masking disturbs."""

    genes: Genes
    functions: dict[str, str]


class Recipe(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Run `genes` on the module, then each tail on its own functions."""

    genes: Genes
    tails: tuple[Tail, ...] = ()

    def opt_runs(self, major: int, needs_lowering: bool) -> list[list[str]]:
        """The flags of each `opt` run, whose output is the next one's input."""
        options = list(pipeline.options_of(self.genes, "opt"))
        stem = pipeline.pipeline_text(self.genes, major, needs_lowering)
        active = [tail for tail in self.tails if tail.genes]
        if not active:
            return [[*options, *pipeline.opt_flags(stem, major)]]
        runs = []
        masked: list[Tail] = []
        for tail in [*active, None]:
            others = [other for other in self.tails if tail and other is not tail]
            flags = [
                *_force((other for other in others if other not in masked), mask=True),
                *_force((other for other in masked if other not in others), mask=False),
            ]
            passes = ["forceattrs", *([pipeline.passes_text(tail.genes, major)] if tail else [])]
            runs.append([*options, *flags, f"-passes={','.join(passes)}"])
            masked = others
        # A standard pipeline runs forceattrs too, so the stem cannot share a run with the masks.
        return [[*options, f"-passes={stem}"], *runs]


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
