"""The worker process: the only place where libLLVM is loaded, since LLVM may crash, exit or hang.

It answers each query as soon as it is done, so the parent knows which one a death belongs to.
"""

import contextlib
import fcntl
import functools
import hashlib
import os
import resource
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TypeVar

import msgspec

from grace import objectives
from grace.core import commands, logs, queries
from grace.core.errors import CommandFailed, ToolCrashed
from grace.core.outcome import Crashed, Invalid
from grace.ir.contract import Contract
from grace.ir.features import autophase
from grace.ir.shingles import shingles
from grace.ir.slicing import slices
from grace.llvm.door import Library
from grace.llvm.machine import lighten
from grace.llvm.module import Rejected
from grace.toolchain.model import Toolchain
from grace.worker.loaded import Later, Loaded, Meters
from grace.worker.plain import Plain

_PROGRAMS_PARSED = 2
_CONTRACTS_KEPT = 8192
_HOLD_S = 1
_encode = msgspec.msgpack.Encoder().encode
T = TypeVar("T")


def answer(loaded: Loaded | Plain, query: queries.Query) -> queries.Answer | Later:
    match query:
        case queries.Measure():
            return loaded.measure(query)
        case queries.DrawGraph():
            assert isinstance(loaded, Loaded)
            return loaded.graph(query)
        case queries.SizeExcerpt():
            assert isinstance(loaded, Loaded)
            return loaded.stems.sizes(query)
        case queries.Audit():
            return loaded.audit(query)
        case queries.Render():
            assert isinstance(loaded, Loaded)
            return loaded.render(query)
        case queries.Survey():
            return loaded.survey()
        case queries.SurveyTables():
            assert isinstance(loaded, Loaded)
            return loaded.stems.table_saving(query.application)
        case queries.FindPlacement():
            return loaded.placement()
        case queries.ReadClock():
            used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
            return queries.CpuTime(sum(usage.ru_utime + usage.ru_stime for usage in used))
        case queries.CountFeatures():
            with loaded.fresh() as module:
                return queries.Features(autophase(module))
        case queries.Shingle():
            with loaded.fresh() as module:
                return queries.Shingles(shingles(module))
        case queries.Slice():
            with loaded.fresh() as module:
                lighten(module, keeps_debug=query.keeps_debug)
                return queries.Slices(tuple(slices(module, query)))
        case queries.Fingerprint():
            with loaded.fresh() as module:
                lighten(module, keeps_debug=False)
                with module.clone() as nameless:
                    module.llvm.SetSourceFileName(nameless.ref, b"", 0)
                    return queries.Digest(hashlib.sha256(nameless.bitcode()).hexdigest())


def _loader(toolchain: Toolchain) -> Callable[[queries.Request], Loaded | Plain]:
    llvm = Library(str(toolchain.library)) if toolchain.library else None
    meters: Meters = functools.cache(lambda name: objectives.find(name).meter(toolchain))
    # A contract takes a run of -Oz to draw up, so it outlives the parsed module.
    contracts_of: Callable[[str], dict[str, Contract]]
    contracts_of = functools.lru_cache(_CONTRACTS_KEPT)(lambda digest: {})
    if llvm and toolchain.runs_passes_in_process:
        return lambda request: Loaded(
            llvm, toolchain.major, request.data, meters, contracts_of(request.digest)
        )
    return lambda request: Plain(
        toolchain, llvm, request.data, meters, contracts_of(request.digest)
    )


def serve(connection: Connection, load: Callable[[queries.Request], Loaded | Plain]) -> None:
    decoder = msgspec.msgpack.Decoder(queries.Request)
    programs: dict[str, Loaded | Plain] = {}
    while True:
        request = decoder.decode(connection.recv_bytes())
        loaded = programs.pop(request.digest) if request.digest in programs else load(request)
        programs[request.digest] = loaded
        if len(programs) > _PROGRAMS_PARSED:
            programs.pop(next(iter(programs))).close()
        _answer_all(connection, loaded, request.queries)


def _attempt(find: Callable[[], T]) -> T | Invalid | Crashed:
    try:
        return find()
    except ToolCrashed as error:
        return Crashed(str(error))
    except Rejected as error:
        return Invalid(str(error), error.culprits)
    except CommandFailed as error:
        return Invalid(str(error))


def _answer_all(connection: Connection, loaded: Loaded | Plain, asked: list[queries.Query]) -> None:
    """An answer that is cheaper in a batch is held back, with a sign that its query is done."""
    held: list[queries.Answer | Later] = []
    due = 0.0
    for number, query in enumerate(asked, 1):
        if not held:
            due = time.monotonic() + _HOLD_S
        held.append(_attempt(functools.partial(answer, loaded, query)))
        if callable(held[0]):
            connection.send_bytes(queries.HELD_BACK)
            if number < len(asked) and time.monotonic() < due:
                continue
        for result in held:
            connection.send_bytes(_encode(_attempt(result) if callable(result) else result))
        held.clear()


def die_with_parent() -> None:
    """Have the kernel send a fatal SIGIO when standard input closes, even in the midst of LLVM.

    A watching thread would do too, but its mere presence slows malloc, and so LLVM, by a tenth.
    """
    fcntl.fcntl(0, fcntl.F_SETOWN, -os.getpgrp())  # the whole group, with any tool in it
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def main() -> None:
    descriptor, memory_mb, prefix, version, library = sys.argv[1:]
    toolchain = Toolchain(Path(prefix), version, Path(library) if library else None)
    commands.process_group = None
    logs.start(warns=False)
    die_with_parent()
    connection = Connection(int(descriptor))
    try:
        load = _loader(toolchain)
    except OSError as error:
        sys.exit(f"error: {error}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # the user's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_mb) << 20,) * 2)
    with contextlib.suppress(EOFError, ConnectionError):
        connection.send_bytes(b"ready")
        serve(connection, load)
    os._exit(0)  # LLVM's destructors only waste time


if __name__ == "__main__":
    main()
