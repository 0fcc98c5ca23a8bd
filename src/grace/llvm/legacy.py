"""Runs LLVM 10's passes in-process, as its `opt` would. Its C API cannot name a pass.

Starting `opt` takes ten times as long as a training trial does. The layouts here are those of
LLVM 10's headers, which will not change again.
"""

import ctypes
import functools
import itertools
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_size_t, c_ubyte, c_uint, c_void_p

from grace.core.catalogue import LEGACY_MAJOR
from grace.core.pipeline import opt_flags
from grace.llvm.door import Library, Ref
from grace.llvm.module import Module, Rejected

# For speed and for size. Of several in a row, `opt` takes them in this order.
_LEVELS = {"-O1": (1, 0), "-O2": (2, 0), "-Os": (2, 1), "-Oz": (2, 2), "-O3": (3, 0)}
_PASS_LIBRARIES = """Core ScalarOpts Vectorization IPO Analysis TransformUtils InstCombine
    AggressiveInstCombiner Target"""
_OBJECT_BYTES = 1024  # more than a Triple or a TargetLibraryInfoImpl takes
_TWINE_EMPTY, _TWINE_C_STRING = 1, 3
_LOOP_PASS, _CALL_GRAPH_PASS, _MODULE_PASS = 1, 3, 4
# A level adds these, and they serve every later pass too.
_ALIAS_ANALYSES = ("-tbaa", "-scoped-noalias")


class _Twine(ctypes.Structure):
    _fields_ = (("left", c_char_p), ("right", c_void_p), ("kinds", c_ubyte * 2))


class _PassInfo(ctypes.Structure):
    _fields_ = (("name_and_flag", c_size_t * 4), ("id", c_void_p))


class _Pass(ctypes.Structure):
    _fields_ = (("table_resolver_and_id", c_void_p * 3), ("kind", c_uint))


class _Builder(ctypes.Structure):
    _fields_ = (
        ("speed", c_uint),
        ("size", c_uint),
        ("library_info", c_void_p),
        ("inliner", c_void_p),
        ("summaries", c_void_p * 2),
        ("no_tail_calls", c_bool),
        ("no_unrolling", c_bool),
        ("slp_vectorize", c_bool),
        ("loop_vectorize", c_bool),
    )


@functools.cache
def _registry(llvm: Library) -> Ref:
    registry: Ref = llvm.GetGlobalPassRegistry()
    for library in _PASS_LIBRARIES.split():
        getattr(llvm, f"Initialize{library}")(registry)
    return registry


@functools.cache
def _library_info(llvm: Library, triple: str) -> "ctypes.Array[ctypes.c_char]":
    parsed, info = (ctypes.create_string_buffer(_OBJECT_BYTES) for _ in range(2))
    text = _Twine(triple.encode(), None, (_TWINE_C_STRING, _TWINE_EMPTY))
    llvm.construct_triple(parsed, ctypes.byref(text))
    llvm.construct_library_info(info, parsed)
    return info


def _create(llvm: Library, flag: str) -> Ref:
    name = flag.removeprefix("-").encode()
    if not (info := llvm.find_pass(_registry(llvm), name, len(name))):
        raise Rejected(f"LLVM 10 has no pass {flag}")
    created: Ref = llvm.create_pass(_PassInfo.from_address(info).id)
    return created


@functools.cache
def _kind(llvm: Library, flag: str) -> int:
    return _MODULE_PASS if flag in _LEVELS else int(_Pass.from_address(_create(llvm, flag)).kind)


def separable_stages(llvm: Library, stages: Sequence[str]) -> tuple[str, ...]:
    """Merges the stages that `opt` would interleave, so that the others can run one by one.

    Loop passes in a row share a walk over the loops, and all passes after a call-graph pass share
    its walk, up to the next module pass. A level puts passes of its own before all others.
    """
    flags = opt_flags(",".join(stages), LEGACY_MAJOR)
    ends = {len(opt_flags(",".join(stages[:n]), LEGACY_MAJOR)) for n in range(1, len(stages))}
    last_level = max((at for at, flag in enumerate(flags) if flag in _LEVELS), default=-1)
    merged: list[list[str]] = [[]]
    previous, is_in_call_graph = _MODULE_PASS, False
    for at, flag in enumerate(flags):
        kind = _kind(llvm, flag)
        is_in_call_graph &= kind != _MODULE_PASS
        is_shared = is_in_call_graph or kind == previous == _LOOP_PASS
        if at in ends and at > max(last_level, 0) and not is_shared:
            merged.append([*_ALIAS_ANALYSES] if last_level >= 0 else [])
        merged[-1].append(flag)
        previous, is_in_call_graph = kind, is_in_call_graph or kind == _CALL_GRAPH_PASS
    return tuple(",".join(stage) for stage in merged if stage)


def _add_level(llvm: Library, flag: str, early: Ref, main: Ref) -> None:
    speed, size = _LEVELS[flag]
    inliner = (
        llvm.create_inliner(speed, size, False) if speed > 1 else _create(llvm, "always-inline")
    )
    ref = llvm.PassManagerBuilderCreate()
    builder = _Builder.from_address(ref)
    builder.speed, builder.size, builder.inliner = speed, size, inliner
    builder.slp_vectorize = builder.loop_vectorize = speed > 1 and size < 2
    llvm.PassManagerBuilderPopulateFunctionPassManager(ref, early)
    llvm.PassManagerBuilderPopulateModulePassManager(ref, main)
    llvm.PassManagerBuilderDispose(ref)


def run_flags(module: Module, flags: Sequence[str], machine: Ref | None) -> None:
    """The levels' early function passes run before all others, wherever a level stands."""
    llvm = module.llvm
    _registry(llvm)
    early, main = llvm.CreateFunctionPassManagerForModule(module.ref), llvm.CreatePassManager()
    try:
        llvm.AddTargetLibraryInfo(_library_info(llvm, module.triple), main)
        for manager in (early, main) if machine else ():
            llvm.AddAnalysisPasses(machine, manager)
        for are_levels, run in itertools.groupby(flags, key=_LEVELS.__contains__):
            for flag in sorted(run, key=list(_LEVELS).index) if are_levels else run:
                if are_levels:
                    _add_level(llvm, flag, early, main)
                else:
                    llvm.add_pass(main, _create(llvm, flag))
        if _LEVELS.keys() & flags:
            llvm.InitializeFunctionPassManager(early)
            for function in module.definitions():
                llvm.RunFunctionPassManager(early, function)
            llvm.FinalizeFunctionPassManager(early)
        llvm.RunPassManager(main, module.ref)
    finally:
        llvm.DisposePassManager(early)
        llvm.DisposePassManager(main)
    module.context.raise_errors()
