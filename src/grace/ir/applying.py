"""Applies a recipe through libLLVM. The search and the command that ships both use this."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Sequence

from grace.core import catalogue, pipeline
from grace.core.application import Application
from grace.core.catalogue import Gene
from grace.ir import inlining, tables
from grace.ir.hints import give_hint
from grace.llvm.door import Ref
from grace.llvm.machine import infer_data_layout, run_passes
from grace.llvm.module import Module
from grace.llvm.parking import Parking

_INLINE_FORCED = "always-inline"
_FEATURES = "target-features"
# From LLVM 20 on, a reserved register is not saved even for these.
_NEED_ALL_SAVED = ("llvm.eh.unwind.init", "llvm.eh.return", "llvm.eh.sjlj")
_UNTOUCHABLE = ("optnone", "naked")


def apply_stem(module: Module, application: Application) -> None:
    """The decisions on inlining, the sequence, and the narrowing of tables."""
    recipe, mandate = application.recipe, application.mandate
    infer_data_layout(module)
    for function in module.definitions() if mandate.pinned else ():
        if module.name(function) in mandate.pinned:
            module.add_attribute(function, "noinline")
    inlining.decide(module, recipe.inlining)
    run_sequence(module, application, inlines=any(recipe.inlining.values()))
    if recipe.narrows_tables and application.major >= tables.FIRST_MAJOR:
        tables.narrow_tables(module)


def run_sequence(module: Module, application: Application, *, inlines: bool) -> None:
    """A sequence may have no inliner of its own."""
    genes = application.recipe.genes
    passes = pipeline.pipeline_text(genes, application.major, application.needs_lowering)
    module.llvm.set_options(application.mandate.options + pipeline.options_of(genes, "opt"))
    run_passes(module, f"{_INLINE_FORCED},{passes}" if inlines else passes)


def apply_tails(module: Module, application: Application) -> None:
    """Each function sees the others as declarations, whichever of them the module holds."""
    tails = application.recipe.functions
    sharing: defaultdict[str, list[Ref]] = defaultdict(list)
    for function in module.definitions():
        if (tail := tails.get(module.name(function))) and takes_a_tail(module, function):
            sharing[tail].append(function)
    if not sharing:
        return
    with contextlib.closing(Parking(module)) as parking:
        # Setting options is slow, and a tail's come first in it.
        for tail in sorted(sharing):
            with parking.only(sharing[tail]):
                _run_tail(module, sharing[tail], tuple(tail.split()), application)


def takes_a_tail(module: Module, function: Ref) -> bool:
    return not any(module.has_attribute(function, name) for name in _UNTOUCHABLE)


def _run_tail(
    module: Module, functions: Sequence[Ref], tail: catalogue.Genes, application: Application
) -> None:
    module.llvm.set_options(application.mandate.options + pipeline.options_of(tail, "opt"))
    steps = (gene for name in tail if not (gene := catalogue.genes()[name]).is_option)
    for are_edits, run in itertools.groupby(steps, key=lambda gene: gene.is_edit):
        if are_edits:
            for gene, function in itertools.product(run, functions):
                (give_hint if gene.kind == "hint" else _change_attributes)(module, function, gene)
        else:
            names = tuple(gene.name for gene in run)
            run_passes(module, pipeline.passes_text(names, application.major))


def _change_attributes(module: Module, function: Ref, gene: Gene) -> None:
    callees = _callees(module, function) if gene.spares_assembly or gene.reserves else set()
    if gene.spares_assembly and any(map(module.llvm.IsAInlineAsm, callees)):
        return
    if gene.reserves and not any(module.name(c).startswith(_NEED_ALL_SAVED) for c in callees):
        _reserve(module, function, gene.reserves)
    for name in gene.removes:
        module.remove_attribute(function, name)
    for name, is_string, value in (added.partition("=") for added in gene.adds):
        if is_string:
            module.set_string_attribute(function, name, value)
        else:
            module.add_attribute(function, name)


def _reserve(module: Module, function: Ref, registers: Sequence[str]) -> None:
    # A function that lists no features has the target's, which a list would replace.
    if features := module.string_attribute(function, _FEATURES.encode()).decode():
        reserved = (f"+reserve-{register}" for register in registers)
        module.set_string_attribute(function, _FEATURES, ",".join([features, *reserved]))


def _callees(module: Module, function: Ref) -> set[Ref]:
    """The last operand of every instruction, which for a call is what it calls."""
    return {o for step in module.instructions(function) for o in module.operands(step)[-1:]}
