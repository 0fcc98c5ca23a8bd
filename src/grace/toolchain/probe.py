"""Which genes a toolchain can run. A release newer than the catalogue is asked."""

import functools

from grace.core import catalogue, pipeline
from grace.core.catalogue import Aim, Genes, Tier
from grace.core.commands import run_tool
from grace.core.errors import CommandFailed
from grace.toolchain.model import Toolchain


@functools.cache
def usable_genes(
    toolchain: Toolchain,
    aim: Aim | None,
    tier: Tier,
    whole_program: bool = False,
    profiled: bool = False,
) -> Genes:
    listed = catalogue.usable(
        aim, toolchain.major, tier, whole_program=whole_program, profiled=profiled
    )
    return _accepted(toolchain, listed) if toolchain.is_unknown else listed


def profile_options(toolchain: Toolchain) -> Genes:
    """Those that clang gets wherever GRACE gives it a profile."""
    usable = usable_genes(toolchain, "speed", "stable", profiled=True)
    return tuple(name for name in usable if catalogue.genes()[name].comes_with_profile)


@functools.cache
def refining_genes(toolchain: Toolchain, tier: Tier, triple: str) -> Genes:
    listed = catalogue.refining(toolchain.major, tier, triple)
    if not toolchain.is_unknown:
        return listed
    options = tuple(gene for gene in listed if gene[0] == "-")
    return _accepted(toolchain, options) + tuple(gene for gene in listed if gene not in options)


def _accepted(toolchain: Toolchain, genes: Genes) -> Genes:
    """Halves what `opt` refuses, since it refuses few. With no `opt`, such a gene's trials fail."""
    if not toolchain.find("opt"):
        return genes
    flags = [gene for gene in genes if gene[0] == "-"]
    flags += pipeline.opt_flags(pipeline.passes_text(genes, toolchain.major), toolchain.major)
    try:
        run_tool([toolchain.tool("opt"), *flags, "-disable-output"])
    except CommandFailed:
        half = len(genes) // 2
        return (
            _accepted(toolchain, genes[:half]) + _accepted(toolchain, genes[half:]) if half else ()
        )
    return genes
