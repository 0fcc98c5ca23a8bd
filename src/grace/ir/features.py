"""The 56 Autophase features, as CompilerGym counts them. Debug intrinsics never count."""

from collections import Counter

from grace.core.features import NAMES
from grace.llvm.door import Ref
from grace.llvm.module import Module

# LLVMOpcode values, which the C API keeps the same in every release.
_BR, _SWITCH, _INVOKE, _ALLOCA, _LOAD, _STORE, _GEP, _PHI, _CALL = 2, 3, 5, 26, 27, 28, 29, 44, 45
_VA_ARG, _EXTRACT_VALUE, _FNEG = 49, 53, 66
_OPCODE_NAMES = {
    **{1: "Ret", 8: "Add", 10: "Sub", 12: "Mul", 20: "Shl", 21: "LShr", 22: "AShr", 23: "And"},
    **{24: "Or", 25: "Xor", 30: "Trunc", 31: "ZExt", 32: "SExt", 41: "BitCast", 42: "ICmp"},
    **{46: "Select", _BR: "Br", _ALLOCA: "Alloca", _LOAD: "Load", _STORE: "Store"},
    **{_GEP: "GetElementPtr", _PHI: "PHI", _CALL: "Call"},
}
_MEMORY = frozenset({_LOAD, _STORE, _ALLOCA, _GEP, _CALL, _INVOKE})
_UNARY = frozenset({_ALLOCA, _LOAD, _VA_ARG, _EXTRACT_VALUE, _FNEG})
_INTEGER_TYPE = 8
_SHAPES = {
    (1, 1): "onePredOneSuc",
    (1, 2): "onePredTwoSuc",
    (2, 1): "twoPredOneSuc",
    (2, 2): "twoEach",
}


def autophase(module: Module) -> tuple[int, ...]:
    counts: Counter[str] = Counter()
    debug = module.debug_calls()
    for function in module.functions():
        counts["TotalFuncs"] += 1
        blocks = list(module.walk("BasicBlock", function))
        _count_edges(module, blocks, counts)
        for block in blocks:
            instructions = [i for i in module.walk("Instruction", block) if i not in debug]
            _count_block(module, instructions, counts)
            for instruction in instructions:
                _count_instruction(module, instruction, counts)
    return tuple(counts[name] for name in NAMES)


def _count_edges(module: Module, blocks: list[Ref], counts: Counter[str]) -> None:
    llvm = module.llvm
    successors = {}
    for block in blocks:
        last = llvm.GetBasicBlockTerminator(block)
        successors[block] = [llvm.GetSuccessor(last, i) for i in range(llvm.GetNumSuccessors(last))]
    incoming = Counter(target for targets in successors.values() for target in targets)
    for block, targets in successors.items():
        ins, outs = incoming[block], len(targets)
        counts["onePred"] += ins == 1
        counts["twoPred"] += ins == 2
        counts["morePreds"] += ins > 2
        counts["oneSuccessor"] += outs == 1
        counts["twoSuccessor"] += outs == 2
        counts["NumEdges"] += outs
        if (ins, outs) in _SHAPES:
            counts[_SHAPES[ins, outs]] += 1
        if outs > 1:
            counts["CriticalCount"] += sum(incoming[target] > 1 for target in targets)


def _count_block(module: Module, instructions: list[Ref], counts: Counter[str]) -> None:
    phis = [i for i in instructions if module.llvm.GetInstructionOpcode(i) == _PHI]
    pairs = sum(map(module.llvm.CountIncoming, phis))
    counts["TotalBlocks"] += 1
    counts["TotalInsts"] += len(instructions)
    counts["BlockLow"] += len(instructions) < 15
    counts["BlockMid"] += 15 <= len(instructions) <= 500
    counts["ArgsPhi"] += pairs
    counts["BBNumArgsHi"] += pairs > 5
    counts["BBNumArgsLo"] += 1 <= pairs <= 5
    counts["BeginPhi"] += bool(phis)
    counts["BBHiPhi" if len(phis) > 3 else "BB03Phi" if phis else "BBNoPhi"] += 1


def _count_instruction(module: Module, instruction: Ref, counts: Counter[str]) -> None:
    llvm = module.llvm
    opcode = llvm.GetInstructionOpcode(instruction)
    operands = module.operands(instruction)
    if opcode in _OPCODE_NAMES:
        counts[f"Num{_OPCODE_NAMES[opcode]}Inst"] += 1
    counts["TotalMemInst"] += opcode in _MEMORY
    counts["testUnary"] += opcode in _UNARY or bool(llvm.IsACastInst(instruction))
    if llvm.IsABinaryOperator(instruction):
        counts["binaryConstArg"] += any(map(llvm.IsAConstant, operands))
    elif opcode == _BR:
        counts["BranchCount"] += 1
        counts["UncondBranches"] += len(operands) == 1
    elif opcode == _CALL and llvm.IsAFunction(operands[-1]):
        counts["returnInt"] += llvm.GetTypeKind(llvm.TypeOf(instruction)) == _INTEGER_TYPE
    elif opcode == _SWITCH and len(operands) < 2 * (ways := llvm.GetNumSuccessors(instruction)):
        # From LLVM 22 on, case values are no longer operands.
        operands += [llvm.GetSwitchCaseValue(instruction, i) for i in range(1, ways)]
    for literal in filter(llvm.IsAConstantInt, operands):
        kind = llvm.TypeOf(literal)
        if llvm.GetTypeKind(kind) == _INTEGER_TYPE:
            width = llvm.GetIntTypeWidth(kind)
            counts["const32Bit"] += width == 32
            counts["const64Bit"] += width == 64
            counts["numConstZeroes"] += bool(llvm.IsNull(literal))
            counts["numConstOnes"] += literal == llvm.ConstInt(kind, 1, False)
