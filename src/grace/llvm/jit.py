"""Loads an object into this process, to run it without a link."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator

from grace.llvm.door import Library, Ref
from grace.llvm.module import Rejected

Main = Callable[[], int]


@functools.cache
def _offer_runtime_libraries() -> None:
    """libLLVM brings those of C++ and of the compiler along, but hidden from the loaded object."""
    with contextlib.suppress(OSError):  # then only a program that needs them fails
        ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)


@contextlib.contextmanager
def loaded_main(llvm: Library, data: bytes) -> Iterator[Main]:
    def check(error: Ref | None) -> None:
        if message := llvm.take_error(error):
            raise Rejected(message)

    _offer_runtime_libraries()
    jit, address = ctypes.c_void_p(), ctypes.c_ulonglong()
    check(llvm.OrcCreateLLJIT(ctypes.byref(jit), None))
    try:
        buffer = llvm.CreateMemoryBufferWithMemoryRangeCopy(data, len(data), b"object")
        check(llvm.OrcLLJITAddObjectFile(jit, llvm.OrcLLJITGetMainJITDylib(jit), buffer))
        check(llvm.OrcLLJITLookup(jit, ctypes.byref(address), b"main"))
        yield ctypes.CFUNCTYPE(ctypes.c_int)(address.value)
    finally:
        llvm.take_error(llvm.OrcDisposeLLJIT(jit))
