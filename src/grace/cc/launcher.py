"""`grace cc`: stands before the compiler, as ccache does."""

import os
import sys

from grace import routes
from grace.cc import real_compiler, stats, wanted
from grace.core import arguments, places, reasons
from grace.core.reasons import Reason
from grace.routes.invocation import Invocation

USAGE = """Usage: grace cc [--verbose] COMPILER ARGS...

Run a compiler command. A clang compile at -Os or -Oz is tuned for size, or replayed from
grace.lock, as are the -O2 and -O3 compiles, LTO links and Rust programs that it lists. Anything
else runs unchanged, and `grace stats` says why. For example:

  make CC="grace cc clang" CFLAGS=-Oz
  cmake -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_LAUNCHER=grace-cc .
  RUSTC_WRAPPER=grace-cc cargo build --release

--verbose prints each command that GRACE runs and each decision; GRACE_LOG=FILE keeps the same."""
_OURSELVES = ("grace-cc", "grace")
_VERBOSE = "--verbose"


def without_ourselves(words: list[str]) -> list[str]:
    """CMake puts the launcher first again when CC holds it already."""
    while words and (os.path.basename(words[0]) in _OURSELVES or words[0] == _VERBOSE):
        is_two_words = words[1:2] == ["cc"] and os.path.basename(words[0]) == "grace"
        words = words[1 + is_two_words :]
    return words


def launch(given: list[str]) -> int:
    words = without_ourselves(given)
    if not words or words[0].startswith("-"):
        wants_help = words in (["-h"], ["--help"])
        print(USAGE, file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 2
    verbose = _VERBOSE in given[: -len(words)]
    call = wanted.with_added_flags(Invocation(words, wanted.is_wanted))
    wanted.note_output(call)
    if wanted.is_marked(wanted.PLAIN):
        return _pass_through(call)
    step = routes.recognise(call)
    if not isinstance(step, Reason):
        from grace.cc.serve import serve

        return serve(step, call.words, verbose=verbose)
    stats.count(step, call.unit)
    if verbose or os.environ.get("GRACE_LOG"):
        _log_passing_through(call.words, step, verbose)
    if step == reasons.LINK_NOT_LOCKED and _is_refused(call):
        from grace.cc.strictness import refuse

        return refuse(call.unit, step.label, step)
    return _pass_through(call)


def _is_refused(link: Invocation) -> bool:
    """Whether `strict` is set, and `grace project` could have tuned this link for size."""
    is_for_size = link.rustc or arguments.level(link.words) in (None, "Os", "Oz")
    if not is_for_size or not ("GRACE_STRICT" in os.environ or places.has_settings(link.unit)):
        return False
    from grace.cc.strictness import could_be_tuned, is_strict

    return is_strict(link.unit) and could_be_tuned(link.words)


def _pass_through(call: Invocation) -> int:
    if not (call.clang and call.image and call.unit and wanted.session_folder()):
        return real_compiler.become(call.words)
    from grace.cc import linking

    status, printed = linking.link(call.words, call.image)
    linking.relay(printed)
    return status


def _log_passing_through(words: list[str], reason: Reason, verbose: bool) -> None:
    import logging
    import shlex

    from grace.core import logs

    logs.start(verbose=verbose, warns=False)
    logging.getLogger(__name__).debug("%r; run unchanged: %s", reason, shlex.join(words))
