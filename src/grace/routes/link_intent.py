"""Asks clang's driver what an LTO link will do, and reads the linker's real command."""

import os
import re
from collections.abc import Iterator, Sequence

from grace.core import arguments, reasons
from grace.core.commands import Command, Execute
from grace.core.mandate import NO_LOOP_VECTORS, NO_SLP_VECTORS, Mandate
from grace.routes.intent import Intent, digest_of, jobs_of
from grace.routes.obstacles import obstacle

# Any option that steers LTO or has it write more files, in each of lld's spellings.
_STEERS_LTO = re.compile(
    r"--?(lto-|plugin-opt|thinlto-|opt-remarks|save-temps|load-pass-plugin|fat-lto).*"
    r"|-r|--?(relocatable|out-implib.*|reproduce.*)"
)
# Of those, the ones that set only the level, the processor or an LLVM option.
_UNDERSTOOD = re.compile(
    r"--?lto-(CG)?O\d|--?plugin-opt=(O\d|mcpu=.*|-.*|jobs=.*|thinlto)|--?thinlto-(cache|jobs).*"
)
_BANS = {"-fno-vectorize": NO_LOOP_VECTORS, "-fno-slp-vectorize": NO_SLP_VECTORS}
_LLVM_OPTION = re.compile(r"--?(?:mllvm=(.*)|plugin-opt=(-.*))")


def ask_about_link(command: Command, execute: Execute, directory: str) -> tuple[Intent, list[str]]:
    """The link's intent, and the linker's arguments with its response files read."""
    *compiles, (linker, *words) = jobs_of(command, execute) or [[""]]
    if "lld" not in os.path.basename(linker) + os.path.basename(os.path.realpath(linker)):
        return Intent(reasons.LINK_WITHOUT_LLD), []
    try:
        words = arguments.expand_response_files(words, directory)
    except arguments.ReadableOnce:
        return Intent(reasons.READABLE_ONCE), []
    except (OSError, ValueError):
        return Intent(reasons.UNREADABLE_RESPONSE_FILE), []
    words = list(_joined(words))
    steering = [word for word in words if _STEERS_LTO.fullmatch(word)]
    options = tuple(found[1] or found[2] for w in words if (found := _LLVM_OPTION.fullmatch(w)))
    reason = None if all(map(_UNDERSTOOD.fullmatch, steering)) else reasons.UNUSUAL_LINK
    if in_a_compile := obstacle([*(word for job in compiles for word in job), "-fno-lto"]):
        reason = in_a_compile[0]
    # lld vectorises whatever these say, but seldom where a recipe would.
    bans = (option for flag, option in _BANS.items() if flag in command)
    options += tuple(bans)
    mandate = Mandate(options)
    shaping = (word for word in (*steering, *options) if "/" not in word)
    return Intent(reason, mandate, "pi" in mandate.relocation, digest_of(shaping)), words


def _joined(words: Sequence[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        yield f"{word}={next(rest, '')}" if word.lstrip("-") in ("mllvm", "plugin-opt") else word
