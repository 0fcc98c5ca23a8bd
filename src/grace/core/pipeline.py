"""Spells a sequence of genes for one LLVM release."""

import functools
import itertools

from grace.core import catalogue
from grace.core.catalogue import Genes

# Without these, always_inline bodies stay undefined and coroutines abort code generation.
# always-inline goes first since the copy inside default<O0> leaves out lifetime markers.
LOWERING = "always-inline,default<O0>"
NOTHING = "no-op-module"
# LLVM 10's gvn miscompiles if it inherits the memory dependences that memcpyopt has cached.
# This pass drops them, and changes nothing in clang's IR.
_FORGETTING_FLAG = "-lower-widenable-condition"


def _legacy_texts(sequence: Genes) -> list[str]:
    """The flags of each gene on LLVM 10. An option has none."""
    texts, is_cached = [], False
    for gene in map(catalogue.genes().__getitem__, sequence):
        guard = f"{_FORGETTING_FLAG}," if is_cached and gene.name == "gvn" else ""
        texts.append("" if gene.is_option else f"{guard}-{gene.flag or gene.name}")
        # dse keeps the cache, and a level may be dropped as a repeat.
        keeps = gene.is_option or gene.name == "dse" or gene.name.startswith("default<")
        is_cached = gene.name == "memcpyopt" or (is_cached and keeps)
    return texts


@functools.lru_cache(maxsize=1 << 14)
def passes_text(sequence: Genes, major: int) -> str:
    """The passes for `opt -passes=`. Each has its own adaptor: a wrong nesting kills LLVM."""
    if major <= catalogue.LEGACY_MAJOR:
        return ",".join(filter(None, _legacy_texts(sequence)))
    passes = (gene for name in sequence if not (gene := catalogue.genes()[name]).is_option)
    parts = []
    for is_local, run in itertools.groupby(passes, key=lambda gene: gene.is_function_local):
        text = ",".join(
            gene.spelling(major)
            if gene.kind in ("module", "function")
            else f"{gene.kind}({gene.spelling(major)})"
            for gene in run
        )
        parts.append(f"function({text})" if is_local else text)
    return ",".join(parts)


def stage_texts(sequence: Genes, cuts: tuple[int, ...], major: int) -> list[str]:
    """The passes of each part of a sequence that is cut at these places."""
    bounds = itertools.pairwise((0, *cuts, len(sequence)))
    if major <= catalogue.LEGACY_MAJOR:
        texts = _legacy_texts(sequence)
        return [",".join(filter(None, texts[a:b])) for a, b in bounds]
    return [passes_text(sequence[a:b], major) for a, b in bounds]


def lowering_text(sequence: Genes, needs_lowering: bool) -> str:
    """What must run before `sequence`. A standard pipeline does its own lowering."""
    if not needs_lowering:
        return ""
    first = next((name for name in sequence if name[0] != "-"), "")
    return "" if first.startswith("default<") else LOWERING


def pipeline_text(sequence: Genes, major: int, needs_lowering: bool = False) -> str:
    """For `opt -passes=`; on LLVM 10, a string of flags."""
    if major <= catalogue.LEGACY_MAJOR:
        return " ".join(opt_flags(passes_text(sequence, major), major))
    parts = (lowering_text(sequence, needs_lowering), passes_text(sequence, major))
    return ",".join(filter(None, parts)) or NOTHING


def opt_flags(passes: str, major: int) -> list[str]:
    if major > catalogue.LEGACY_MAJOR:
        return [f"-passes={passes or NOTHING}"]
    flags = passes.replace(",", " ").split()
    # A level may be given only once.
    return [flag for n, flag in enumerate(flags) if flag[:2] != "-O" or flag not in flags[:n]]


def options_of(sequence: Genes, kind: str) -> tuple[str, ...]:
    return tuple(g for g in sequence if g[0] == "-" and catalogue.genes()[g].kind == kind)
