"""The one door to LLVM's C API: every signature is declared here. Only workers open it."""

import ctypes
from ctypes import (
    POINTER,
    c_bool,
    c_char_p,
    c_int,
    c_longlong,
    c_size_t,
    c_uint,
    c_ulonglong,
    c_void_p,
)
from typing import Any

Ref = int
_P = c_void_p
_OUT = POINTER(c_void_p)
DiagnosticHandler = ctypes.CFUNCTYPE(None, _P, _P)

# (result, *arguments), and the functions that have that signature, less their "LLVM" prefix.
_SIGNATURES: list[tuple[tuple[Any, ...], str]] = [
    ((_P,), "ContextCreate CreatePassBuilderOptions GetDefaultTargetTriple"),
    (
        (None, _P),
        """ContextDispose DisposeModule DisposeMessage DisposeErrorMessage
        DisposeMemoryBuffer DeleteFunction DisposeBinary DisposeSymbolIterator MoveToNextSymbol
        DisposeSectionIterator DisposeTargetData DisposeTargetMachine RemoveBasicBlockFromParent""",
    ),
    (
        (_P, _P),
        """CloneModule GetFirstFunction GetNextFunction GetFirstGlobal GetNextGlobal
        GetFirstGlobalAlias GetNextGlobalAlias GetFirstGlobalIFunc GetNextGlobalIFunc
        GetFirstBasicBlock GetNextBasicBlock GetFirstInstruction GetNextInstruction
        GetBasicBlockTerminator GetFirstUse GetNextUse GetUser GetErrorMessage
        GetDiagInfoDescription GetBufferStart WriteBitcodeToMemoryBuffer TypeOf GlobalGetValueType
        GetReturnType GetCalledValue IsAConstant IsAConstantInt IsAFunction IsAInstruction
        IsABinaryOperator IsACastInst IsACallInst ObjectFileCopySymbolIterator
        ObjectFileCopySectionIterator CreateTargetDataLayout OrcDisposeLLJIT
        OrcLLJITGetMainJITDylib PrintModuleToString GetInstructionParent GetBasicBlockParent
        GetPersonalityFn GetInitializer GetModuleDataLayout IsAInvokeInst IsAGlobalValue
        IsAInlineAsm ValueAsMetadata Int32TypeInContext""",
    ),
    (
        (c_int, _P),
        """IsDeclaration GetLinkage GetInstructionOpcode GetNumOperands GetTypeKind
        GetDiagInfoSeverity StripModuleDebugInfo IsNull IsGlobalConstant HasPersonalityFn
        IsStringAttribute""",
    ),
    (
        (
            c_uint,
            _P,
        ),
        "GetNumSuccessors CountIncoming GetIntTypeWidth GetFunctionCallConv GetIntrinsicID",
    ),
    ((c_size_t, _P), "GetBufferSize"),
    ((c_ulonglong, _P), "GetSymbolAddress GetSectionSize GetSectionAddress"),
    ((c_char_p, _P), "GetTarget GetDataLayoutStr GetSymbolName GetSectionName GetSection"),
    ((_P, _P, c_uint), "GetOperand GetSuccessor GetSwitchCaseValue GetMetadata"),
    ((_P, _P, _P), "MetadataAsValue"),
    ((_P, _P, _OUT, c_size_t), "MDNodeInContext2"),
    ((_P, _P, c_ulonglong, c_int), "ConstInt"),
    (
        (None, _P, _P),
        """ReplaceAllUsesWith SetComdat SetInitializer SetModuleDataLayout
        MoveToContainingSection AppendExistingBasicBlock SetPersonalityFn MoveBasicBlockAfter""",
    ),
    ((c_int, _P, _P), "ObjectFileIsSymbolIteratorAtEnd ObjectFileIsSectionIteratorAtEnd"),
    ((None, _P, c_int), "ContextSetDiscardValueNames SetLinkage SetFunctionCallConv"),
    ((None, _P, c_char_p, c_size_t), "SetValueName2 SetSourceFileName SetModuleInlineAsm2"),
    ((_P, _P, POINTER(c_size_t)), "GetValueName2"),
    ((_P, _P, c_char_p, c_size_t), "GetModuleFlag MDStringInContext2"),
    ((_P, _P, c_char_p, _P), "AddFunction"),
    ((None, _P, c_char_p, c_char_p), "AddTargetDependentFunctionAttr"),
    ((None, _P, c_char_p), "SetTarget SetSection SetDataLayout"),
    ((_P, _P, c_char_p), "GetOrInsertComdat"),
    ((_P, c_char_p, _P), "ModuleCreateWithNameInContext"),
    ((c_ulonglong, _P, _P), "ABISizeOfType"),
    ((_P, _P, c_uint, c_ulonglong), "CreateEnumAttribute"),
    ((None, _P, c_uint, _P), "AddAttributeAtIndex ReplaceMDNodeOperandWith SetMetadata"),
    ((None, _P, c_uint, c_uint), "RemoveEnumAttributeAtIndex"),
    ((c_uint, _P, c_uint), "GetAttributeCountAtIndex"),
    ((None, _P, c_uint, _OUT), "GetAttributesAtIndex"),
    ((c_uint, c_char_p, c_size_t), "GetEnumAttributeKindForName"),
    ((_P, _P, c_uint, c_uint), "GetEnumAttributeAtIndex"),
    ((_P, _P, c_uint, c_char_p, c_uint), "GetStringAttributeAtIndex"),
    ((_P, _P, POINTER(c_uint)), "GetStringAttributeKind GetStringAttributeValue GetMDString"),
    ((c_uint, _P, c_char_p), "GetNamedMetadataNumOperands"),
    ((None, _P, c_char_p, _OUT), "GetNamedMetadataOperands"),
    ((None, _P, DiagnosticHandler, _P), "ContextSetDiagnosticHandler"),
    ((_P, c_char_p, c_size_t, c_char_p), "CreateMemoryBufferWithMemoryRangeCopy"),
    ((c_int, _P, _P, _OUT, _OUT), "ParseIRInContext"),
    ((c_int, _P, c_int, _OUT), "VerifyModule"),
    ((_P, _P, c_char_p, _P, _P), "RunPasses"),
    ((c_int, c_char_p, _OUT, _OUT), "GetTargetFromTriple"),
    ((_P, _P, c_char_p, c_char_p, c_char_p, c_int, c_int, c_int), "CreateTargetMachine"),
    ((c_int, _P, _P, c_int, _OUT, _OUT), "TargetMachineEmitToMemoryBuffer"),
    ((_P, _P, _P, _OUT), "CreateBinary"),
    ((_P, _OUT, _P), "OrcCreateLLJIT"),
    ((_P, _P, _P, _P), "OrcLLJITAddObjectFile"),
    ((_P, _P, POINTER(c_ulonglong), c_char_p), "OrcLLJITLookup"),
    ((None, c_int, POINTER(c_char_p), c_char_p), "ParseCommandLineOptions"),
    ((None,), "reset_options"),
]
# For reading constants and building instructions.
_BUILDING_SIGNATURES: list[tuple[tuple[Any, ...], str]] = [
    (
        (_P, _P),
        """CreateBuilderInContext GetElementType GetGEPSourceElementType IsAConstantExpr
        PrintValueToString""",
    ),
    ((None, _P), "DisposeBuilder InstructionEraseFromParent"),
    ((c_int, _P), "GetConstOpcode GetOrdering GetVolatile IsInBounds IsUndef"),
    ((c_uint, _P), "CountStructElementTypes GetArrayLength"),
    ((c_longlong, _P), "ConstIntGetSExtValue"),
    ((_P, _P, c_uint), "ArrayType GetAggregateElement IntTypeInContext StructGetTypeAtIndex"),
    ((None, _P, c_uint), "SetAlignment SetGlobalConstant"),
    ((None, _P, _P), "PositionBuilderBefore"),
    ((_P, _P, _OUT, c_uint), "ConstArray"),
    ((_P, _P, _P, c_char_p), "AddGlobal"),
    ((_P, _P, _P, _P, c_char_p), "BuildLoad2 BuildSExt BuildZExt"),
    ((_P, _P, _P, _P, _OUT, c_uint, c_char_p), "BuildGEP2"),
]
# Only LLVM 10 is asked for these.
_LEGACY_SIGNATURES: list[tuple[tuple[Any, ...], str]] = [
    ((_P,), "GetGlobalPassRegistry CreatePassManager PassManagerBuilderCreate"),
    (
        (None, _P),
        """DisposePassManager PassManagerBuilderDispose InitializeCore InitializeScalarOpts
        InitializeVectorization InitializeIPO InitializeAnalysis InitializeTransformUtils
        InitializeInstCombine InitializeAggressiveInstCombiner InitializeTarget""",
    ),
    ((_P, _P), "CreateFunctionPassManagerForModule create_pass"),
    ((c_int, _P), "InitializeFunctionPassManager FinalizeFunctionPassManager"),
    ((c_int, _P, _P), "RunPassManager RunFunctionPassManager"),
    (
        (None, _P, _P),
        """AddTargetLibraryInfo AddAnalysisPasses PassManagerBuilderPopulateFunctionPassManager
        PassManagerBuilderPopulateModulePassManager add_pass construct_triple
        construct_library_info""",
    ),
    ((_P, _P, c_char_p, c_size_t), "find_pass"),
    ((_P, c_uint, c_uint, c_bool), "create_inliner"),
]
_TARGETS = """AArch64 AMDGPU ARM AVR BPF Hexagon Lanai LoongArch M68k MSP430 Mips NVPTX PowerPC
    RISCV Sparc SystemZ VE WebAssembly X86 XCore Xtensa"""
# C++ functions, for what the C API cannot do.
_MANGLED = {
    "reset_options": "_ZN4llvm2cl25ResetAllOptionOccurrencesEv",
    "find_pass": "_ZNK4llvm12PassRegistry11getPassInfoENS_9StringRefE",
    "create_pass": "_ZN4llvm4Pass10createPassEPKv",
    "create_inliner": "_ZN4llvm26createFunctionInliningPassEjjb",
    "add_pass": "_ZN4llvm6legacy11PassManager3addEPNS_4PassE",
    "construct_triple": "_ZN4llvm6TripleC1ERKNS_5TwineE",
    "construct_library_info": "_ZN4llvm21TargetLibraryInfoImplC1ERKNS_6TripleE",
}


class Library:
    """`library.CloneModule(...)` calls LLVMCloneModule. Binding is late: old releases lack some."""

    def __init__(self, path: str) -> None:
        self._library = ctypes.CDLL(path)
        self._signatures = {
            name: types
            for types, names in (*_SIGNATURES, *_BUILDING_SIGNATURES, *_LEGACY_SIGNATURES)
            for name in names.split()
        }
        self.is_legacy = not hasattr(self._library, "LLVMRunPasses")
        self.options: tuple[str, ...] = ()
        for target in _TARGETS.split():
            # Without its assembly parser, a target cannot emit inline assembly.
            for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
                if initialise := getattr(self._library, f"LLVMInitialize{target}{part}", None):
                    initialise()

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._library, _MANGLED.get(name, f"LLVM{name}"))
        function.restype, *function.argtypes = self._signatures[name]
        setattr(self, name, function)
        return function

    def take_message(self, message: Ref | None) -> str:
        """Read and free a string that LLVM handed over."""
        if not message:
            return ""
        text = ctypes.string_at(message).decode(errors="replace")
        self.DisposeMessage(message)
        return text

    def take_error(self, error: Ref | None) -> str:
        if not error:
            return ""
        message = self.GetErrorMessage(error)
        text = ctypes.string_at(message).decode(errors="replace")
        self.DisposeErrorMessage(message)
        return text

    def take_buffer(self, buffer: Ref | None) -> bytes:
        data = ctypes.string_at(self.GetBufferStart(buffer), self.GetBufferSize(buffer))
        self.DisposeMemoryBuffer(buffer)
        return data

    def set_options(self, options: tuple[str, ...]) -> None:
        """Make `options` the only LLVM options in force in this process."""
        if options == self.options:
            return
        self.reset_options()
        words = [b"grace", *(option.encode() for option in options)]
        self.ParseCommandLineOptions(len(words), (c_char_p * len(words))(*words), b"")
        self.options = options
