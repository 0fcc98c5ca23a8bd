"""Hints: changes to a function that mean nothing, but sway the code generator's choices.

Even at -Oz it places blocks, spills and copies by how often it expects each block to run. Lock
files name these genes, so what each does to a function must never change.
"""

import hashlib
from ctypes import c_void_p

from grace.core.catalogue import Gene
from grace.llvm.door import Ref
from grace.llvm.module import Module

_BRANCH = 2  # its LLVMOpcode
_PROF = 2  # the fixed number of the metadata kind
_WEIGHTS = {"even": (1, 1), "first": (1000, 1), "second": (1, 1000)}
_PARTS = 8
_ONE_DRAWN_IN = 4


def give_hint(module: Module, function: Ref, gene: Gene) -> None:
    blocks = list(module.walk("BasicBlock", function))
    if gene.odds:
        _set_odds(module, blocks, gene)
    else:
        _shuffle(module, blocks, gene.number)


def _drawn(seed: int, place: int) -> int:
    """Unlike `random`, a hash gives the same in every release of Python."""
    return int.from_bytes(hashlib.sha256(b"%d %d" % (seed, place)).digest()[:4])


def _shuffle(module: Module, blocks: list[Ref], seed: int) -> None:
    """The entry block stays first."""
    for place in sorted(range(1, len(blocks)), key=lambda place: _drawn(seed, place)):
        module.llvm.MoveBasicBlockAfter(blocks[place], blocks[0])


def _set_odds(module: Module, blocks: list[Ref], gene: Gene) -> None:
    """A branch keeps the odds that the source or a profile gave it."""
    llvm = module.llvm
    nodes = {name: _branch_weights(module, weights) for name, weights in _WEIGHTS.items()}
    ends = map(llvm.GetBasicBlockTerminator, blocks)
    branches = [
        end
        for end in ends
        if llvm.GetInstructionOpcode(end) == _BRANCH and llvm.GetNumSuccessors(end) == 2
    ]
    for place, odds in _chosen(gene, len(branches)).items():
        if llvm.GetMetadata(branches[place], _PROF) in (None, *nodes.values()):
            llvm.SetMetadata(branches[place], _PROF, nodes[odds])


def _chosen(gene: Gene, branches: int) -> dict[int, str]:
    """The odds for some of that many branches, by their places."""
    if gene.odds == "drawn":
        names = list(_WEIGHTS)
        draws = (_drawn(gene.number, p) % (_ONE_DRAWN_IN * len(names)) for p in range(branches))
        return {place: names[draw] for place, draw in enumerate(draws) if draw < len(names)}
    if not gene.number:
        return dict.fromkeys(range(branches), gene.odds)
    start, end = ((gene.number - 1) * branches // _PARTS, gene.number * branches // _PARTS)
    return dict.fromkeys(range(start, max(end, start + 1))[:branches], gene.odds)


def _branch_weights(module: Module, weights: tuple[int, int]) -> Ref:
    llvm, context, title = module.llvm, module.context.ref, b"branch_weights"
    numbers = (llvm.ConstInt(llvm.Int32TypeInContext(context), weight, 0) for weight in weights)
    operands = [
        llvm.MDStringInContext2(context, title, len(title)),
        *map(llvm.ValueAsMetadata, numbers),
    ]
    node = llvm.MDNodeInContext2(context, (c_void_p * len(operands))(*operands), len(operands))
    value: Ref = llvm.MetadataAsValue(context, node)
    return value
