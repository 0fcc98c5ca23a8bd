"""Spells a sequence of genes for one LLVM release."""

import functools
import itertools

from grace.core import catalogue
from grace.core.catalogue import Genes

# Without these, always_inline bodies stay undefined and coroutines abort code generation.
# always-inline goes first since the copy inside default<O0> leaves out lifetime markers.
LOWERING = "always-inline,default<O0>"
NOTHING = "no-op-module"


@functools.lru_cache(maxsize=1 << 14)
def passes_text(sequence: Genes, major: int) -> str:
    """The passes for `opt -passes=`. Each has its own adaptor: a wrong nesting kills LLVM."""
    passes = (gene for name in sequence if not (gene := catalogue.genes()[name]).is_option)
    if major <= catalogue.LEGACY_MAJOR:
        return ",".join(f"-{gene.flag or gene.name}" for gene in passes)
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
