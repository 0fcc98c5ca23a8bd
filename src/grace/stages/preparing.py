"""Prepares the strategy of a search from a coreset, and from the genes that a toolchain can run."""

from collections.abc import Callable, Collection, Sequence

import msgspec

from grace.core import catalogue, pipeline
from grace.core.catalogue import Genes, Tier
from grace.coreset import shipped
from grace.coreset.format import Coreset, Guide
from grace.objectives.objective import Objective
from grace.stages.strategy import Strategy
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import refining_genes, usable_genes

_LINK_OPTION_SETS = 6


def usual_coreset(objective: Objective, triple: str, major: int | None) -> Coreset:
    return shipped.find(objective.coreset_name(triple, major))


def guide_for(coreset: Coreset, usual: Coreset, *, is_whole_program: bool) -> Guide:
    """What `coreset` lacks comes from the `usual` one for the target."""
    guide = coreset.guide or usual.guide or Guide()
    link = coreset.link_guide or (None if coreset.guide else usual.link_guide)
    if not (link and is_whole_program):
        return guide
    return msgspec.structs.replace(guide, options=link.options, yields=link.yields)


def for_a_link(coreset: Sequence[Genes], standard: Genes, lto: Genes) -> list[Genes]:
    """A coreset that was trained on compiles, made fit for a whole program."""
    # These go first: they share all their passes, and leave inlining, and so the frames, as it is.
    sequences = [standard + pipeline.options_of(s, "codegen") for s in coreset[:_LINK_OPTION_SETS]]
    # No other pipeline makes full use of the whole program, but a little code is best with none.
    bare = (s for s in coreset if not any(gene.startswith("default<") for gene in s))
    return [*sequences, *(genes + lto for genes in coreset), *bare]


def prepare_strategy(
    objective: Objective,
    toolchain: Toolchain,
    tier: Tier,
    triple: str,
    *,
    sequences: Sequence[Genes],
    guide: Guide,
    standard: Genes,
    refinements: Collection[str],
    is_whole_program: bool,
    is_profiled: bool = False,
    permits: Callable[[str], bool] = lambda gene: True,
) -> Strategy:
    """It has only the genes of the `tier` that the build `permits`."""
    usable = usable_genes(toolchain, objective.aim, tier, is_whole_program, is_profiled)
    allowed = tuple(filter(permits, usable))
    sizes_parts = objective.sizes_parts and toolchain.runs_passes_in_process
    refining = refining_genes(toolchain, tier, triple) if sizes_parts else ()
    if is_whole_program:
        sequences = for_a_link(sequences, standard, objective.link_standard)
    return Strategy(
        objective=objective,
        major=toolchain.major,
        coreset=catalogue.restrict([*sequences, *objective.also_tried], allowed),
        allowed=allowed,
        standard=standard,
        refinements=frozenset(refinements),
        sizes_parts=sizes_parts,
        refining=tuple(filter(permits, refining)),
        guide=guide,
        is_whole_program=is_whole_program,
    )
