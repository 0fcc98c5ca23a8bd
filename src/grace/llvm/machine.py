"""Runs passes and generates code, with the target machine that `opt` or clang would use."""

import functools
from ctypes import byref, c_void_p

from grace.core import catalogue
from grace.core.catalogue import LEGACY_MAJOR
from grace.core.mandate import Mandate
from grace.core.pipeline import opt_flags
from grace.llvm import legacy
from grace.llvm.door import Library, Ref
from grace.llvm.module import Module, Rejected

_LEVEL_NONE, _LEVEL_DEFAULT, _LEVEL_AGGRESSIVE = 0, 2, 3
_RELOC_DEFAULT, _RELOC_STATIC, _RELOC_PIC = 0, 1, 2
_CODE_MODEL_DEFAULT = 0
_ASSEMBLY_FILE, _OBJECT_FILE = 0, 1
_RELOCATIONS = {"pic": _RELOC_PIC, "dynamic-no-pic": 3, "ropi": 4, "rwpi": 5, "ropi-rwpi": 6}
_FORCING = ("-force-attribute", "-force-remove-attribute")
_MACHINES_KEPT = 32
_machines: dict[tuple[object, ...], Ref] = {}


def _may_shape_subtarget(option: str) -> bool:
    gene = catalogue.genes().get(option)
    return gene.shapes_subtarget if gene else not option.startswith(_FORCING)


def _machine(
    llvm: Library, triple: str, cpu: bytes, features: bytes, level: int, relocation: int
) -> Ref | None:
    """The latest are kept, since a machine caches subtargets, which are slow to build.

    A subtarget reads some options only as it is built, so each set of those has its own machine.
    """
    options = tuple(filter(_may_shape_subtarget, llvm.options))
    key = (llvm, triple, cpu, features, level, relocation, options)
    if key not in _machines:
        target, message = c_void_p(), c_void_p()
        if llvm.GetTargetFromTriple(triple.encode(), byref(target), byref(message)):
            llvm.take_message(message.value)
            return None
        if len(_machines) == _MACHINES_KEPT:
            llvm.DisposeTargetMachine(_machines.pop(next(iter(_machines))))
        model = _RELOCATIONS.get(Mandate(options).relocation, relocation)
        _machines[key] = llvm.CreateTargetMachine(
            target, triple.encode(), cpu, features, level, model, _CODE_MODEL_DEFAULT
        )
    _machines[key] = _machines.pop(key)
    return _machines[key]


@functools.cache
def _pass_builder_options(llvm: Library) -> Ref:
    options: Ref = llvm.CreatePassBuilderOptions()
    return options


def _opt_machine(module: Module) -> Ref | None:
    return _machine(module.llvm, module.triple, b"", b"", _LEVEL_NONE, _RELOC_DEFAULT)


def infer_data_layout(module: Module) -> None:
    """`opt` takes a missing data layout from the triple; the C API's parser does not."""
    if not module.llvm.GetDataLayoutStr(module.ref) and (machine := _opt_machine(module)):
        _take_data_layout(module, machine)


def lighten(module: Module, *, keeps_debug: bool) -> None:
    """Shed debug information and the value names of copies, which slow every trial down."""
    infer_data_layout(module)
    if not keeps_debug:
        module.llvm.StripModuleDebugInfo(module.ref)
    module.llvm.ContextSetDiscardValueNames(module.context.ref, True)


def _take_data_layout(module: Module, machine: Ref) -> None:
    layout = module.llvm.CreateTargetDataLayout(machine)
    module.llvm.SetModuleDataLayout(module.ref, layout)
    module.llvm.DisposeTargetData(layout)


def run_passes(module: Module, pipeline: str) -> None:
    """On LLVM 10, `pipeline` is a comma list of the flags of its `opt`."""
    llvm = module.llvm
    if llvm.is_legacy:
        legacy.run_flags(module, opt_flags(pipeline, LEGACY_MAJOR), _opt_machine(module))
        return
    options = _pass_builder_options(llvm)
    error = llvm.RunPasses(module.ref, pipeline.encode(), _opt_machine(module), options)
    module.context.raise_errors(llvm.take_error(error))


def _generator(
    llvm: Library, triple: str, cpu: bytes, features: bytes, level: int, relocation: int
) -> Ref:
    if machine := _machine(llvm, triple, cpu, features, level, relocation):
        return machine
    raise Rejected(f"this LLVM cannot generate code for {triple}")


def emit_object(module: Module, *, as_o3: bool = False) -> bytes:
    """An object to measure, never to ship: the C API lacks many of clang's settings.

    Code generation edits the module.
    """
    llvm = module.llvm
    first = next(module.definitions(), None)
    cpu = module.string_attribute(first, b"target-cpu") if first else b""
    features = module.string_attribute(first, b"target-features") if first else b""
    relocation = _RELOC_PIC if module.has_flag(b"PIC Level") else _RELOC_STATIC
    triple = module.triple or llvm.take_message(llvm.GetDefaultTargetTriple())
    level = _LEVEL_AGGRESSIVE if as_o3 else _LEVEL_DEFAULT
    return _emit(module, _generator(llvm, triple, cpu, features, level, relocation), _OBJECT_FILE)


def emit_assembly(module: Module, triple: str, cpu: str) -> str:
    """What `llc -mtriple=TRIPLE -mcpu=CPU` writes. It retargets the module."""
    llvm = module.llvm
    machine = _generator(llvm, triple, cpu.encode(), b"", _LEVEL_DEFAULT, _RELOC_DEFAULT)
    llvm.SetTarget(module.ref, triple.encode())
    _take_data_layout(module, machine)
    return _emit(module, machine, _ASSEMBLY_FILE).decode(errors="replace")


def _emit(module: Module, machine: Ref, kind: int) -> bytes:
    llvm = module.llvm
    buffer, message = c_void_p(), c_void_p()
    llvm.TargetMachineEmitToMemoryBuffer(machine, module.ref, kind, byref(message), byref(buffer))
    data = llvm.take_buffer(buffer.value) if buffer.value else b""
    module.context.raise_errors(llvm.take_message(message.value))
    return data
