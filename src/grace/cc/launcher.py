"""`grace cc`: stands before the compiler, as ccache does."""

import os
import signal
import sys

from grace.cc import stats
from grace.cc.command import understand, without_ourselves

USAGE = """Usage: grace cc COMPILER ARGS...

Run a compiler command. A clang compile at -Os or -Oz is tuned for size, or replayed from
grace.lock, as are the -O2 and -O3 compiles and LTO links that it lists. Anything else runs
unchanged, and `grace stats` says why. For example:

  make CC="grace cc clang" CFLAGS=-Oz
  cmake -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_LAUNCHER=grace-cc ."""


def launch(words: list[str]) -> int:
    words = without_ourselves(words)
    if not words or words[0].startswith("-"):
        wants_help = words in (["-h"], ["--help"])
        print(USAGE, file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 2
    understood = understand(words)
    if isinstance(understood, str):
        stats.count(understood)
        return become(words)
    from grace.cc.serve import serve

    return serve(understood)


def become(words: list[str]) -> int:
    """Turn into the real compiler, so that its input, output and exit status are its own."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(words[0], words)
    except OSError as error:
        return cannot_run(words[0], error)


def cannot_run(compiler: str, error: OSError) -> int:
    print(f"grace: cannot run {compiler}: {error.strerror}", file=sys.stderr)
    return 127 if isinstance(error, FileNotFoundError) else 126
