"""Runs passes and generates code, with the target machine that `opt` or clang would use."""

import ctypes
import functools
from ctypes import byref, c_void_p

from grace.llvm.door import Library, Ref
from grace.llvm.module import Module, Rejected

_LEVEL_NONE, _LEVEL_DEFAULT = 0, 2
_RELOC_DEFAULT, _RELOC_STATIC, _RELOC_PIC = 0, 1, 2
_CODE_MODEL_DEFAULT = 0
_OBJECT_FILE = 1


@functools.cache
def _machine(
    llvm: Library, triple: str, cpu: bytes, features: bytes, level: int, relocation: int
) -> Ref | None:
    """Kept for the life of the worker: a machine caches subtargets, which are slow to build."""
    target, message = c_void_p(), c_void_p()
    if llvm.GetTargetFromTriple(triple.encode(), byref(target), byref(message)):
        llvm.take_message(message.value)
        return None
    machine: Ref = llvm.CreateTargetMachine(
        target, triple.encode(), cpu, features, level, relocation, _CODE_MODEL_DEFAULT
    )
    return machine


@functools.cache
def _pass_builder_options(llvm: Library) -> Ref:
    options: Ref = llvm.CreatePassBuilderOptions()
    return options


def _opt_machine(module: Module) -> Ref | None:
    return _machine(module.llvm, module.triple, b"", b"", _LEVEL_NONE, _RELOC_DEFAULT)


def infer_data_layout(module: Module) -> None:
    """`opt` takes a missing data layout from the triple; the C API's parser does not."""
    if not module.llvm.GetDataLayoutStr(module.ref) and (machine := _opt_machine(module)):
        layout = module.llvm.CreateTargetDataLayout(machine)
        module.llvm.SetModuleDataLayout(module.ref, layout)
        module.llvm.DisposeTargetData(layout)


def run_passes(module: Module, pipeline: str) -> None:
    llvm = module.llvm
    options = _pass_builder_options(llvm)
    message = ""
    if error := llvm.RunPasses(module.ref, pipeline.encode(), _opt_machine(module), options):
        text = llvm.GetErrorMessage(error)
        message = ctypes.string_at(text).decode(errors="replace")
        llvm.DisposeErrorMessage(text)
    module.context.raise_errors(message)


def emit_object(module: Module) -> bytes:
    """An object to measure, never to ship: the C API lacks many of clang's settings.

    Code generation edits the module.
    """
    llvm = module.llvm
    first = next(module.definitions(), None)
    cpu = module.string_attribute(first, b"target-cpu") if first else b""
    features = module.string_attribute(first, b"target-features") if first else b""
    relocation = _RELOC_PIC if module.has_flag(b"PIC Level") else _RELOC_STATIC
    triple = module.triple or llvm.take_message(llvm.GetDefaultTargetTriple())
    machine = _machine(llvm, triple, cpu, features, _LEVEL_DEFAULT, relocation)
    if not machine:
        raise Rejected(f"this LLVM cannot generate code for {triple}")
    buffer, message = c_void_p(), c_void_p()
    llvm.TargetMachineEmitToMemoryBuffer(
        machine, module.ref, _OBJECT_FILE, byref(message), byref(buffer)
    )
    data = llvm.take_buffer(buffer.value) if buffer.value else b""
    module.context.raise_errors(llvm.take_message(message.value))
    return data
