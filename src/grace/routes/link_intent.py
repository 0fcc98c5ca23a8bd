"""Asks the compiler's driver what an LTO link will do, and reads the linker's real command."""

import os
import re
from collections.abc import Iterator, Sequence

from grace.core import arguments, reasons
from grace.core.commands import Command, Execute
from grace.core.mandate import NO_LOOP_VECTORS, NO_SLP_VECTORS, Mandate
from grace.core.reasons import Reason
from grace.core.triples import gives_elf
from grace.routes.intent import DryRun, Intent, digest_of
from grace.routes.obstacles import obstacle

# Any option that steers LTO or has it write more files, in each of lld's spellings.
_STEERS_LTO = re.compile(
    r"--?(lto-|plugin-opt|thinlto-|opt-remarks|save-temps|load-pass-plugin|fat-lto).*"
    r"|-r|--?(relocatable|out-implib.*|reproduce.*)"
)
# Of those, the ones that set only the level, the processor or an LLVM option.
_UNDERSTOOD = re.compile(
    r"--?lto-(CG)?O\d|--?plugin-opt=(O\d|mcpu=.*|-.*|jobs=.*|thinlto)|--?thinlto-(cache|jobs).*"
    r"|--?lto-whole-program-visibility|--?plugin-opt=whole-program-visibility"
)
_FOR_LLC = re.compile(r"--?plugin-opt=(O\d|mcpu=.*|-.*)")
_POSITION_INDEPENDENT = re.compile(r"--?(pie|pic-executable|shared|Bshareable)")
_BANS = {"-fno-vectorize": NO_LOOP_VECTORS, "-fno-slp-vectorize": NO_SLP_VECTORS}
_LLVM_OPTION = re.compile(r"--?(?:mllvm=(.*)|plugin-opt=(-.*))")


def ask_lld(command: Command, execute: Execute, directory: str) -> tuple[Intent, Command]:
    """The link's intent, and the linker's command with its response files read."""
    dry_run = DryRun(command, execute)
    *compiles, (linker, *words) = dry_run.jobs or [[""]]
    if not gives_elf(dry_run.triple):
        return Intent(reasons.LINK_NOT_ELF), [linker]
    if "lld" not in os.path.basename(linker) + os.path.basename(os.path.realpath(linker)):
        return Intent(reasons.LINK_WITHOUT_LLD), [linker]
    if isinstance(read := _read(words, directory), Reason):
        return Intent(read), [linker]
    return _intent(command, compiles, read), [linker, *read]


def ask_gnu_ld(
    command: Command, execute: Execute, directory: str
) -> tuple[Intent, list[str], list[str]]:
    """The link's intent, the linker's arguments, and what makes `llc` do as the plug-in would."""
    lines = DryRun(command, execute).text.splitlines()
    jobs = (line for line in lines if re.match(r' ["/\w]', line))
    *compiles, (_, *words) = [*map(arguments.split_words, jobs)] or [[""]]
    if isinstance(read := _read(words, directory), Reason):
        return Intent(read), [], []
    own, is_llvms = [], False
    for word in read:  # an option goes to the plug-in before it, and GCC has one of its own
        if re.match("--?plugin=", word):
            is_llvms = bool(arguments.llvm_plugin([word]))
        elif is_llvms or not re.match("--?plugin-opt=", word):
            own.append(word)
    if not arguments.llvm_plugin(read):
        return Intent(reasons.LINK_WITHOUT_LLD), read, []
    if any(re.fullmatch("--?plugin-opt=thinlto", word) for word in own):
        return Intent(reasons.THIN_LTO_LINK), read, []
    is_movable = any(_POSITION_INDEPENDENT.fullmatch(word) for word in own)
    given = (found[1] for word in own if (found := _FOR_LLC.fullmatch(word)))
    flags = ["-O2", "-function-sections", "-data-sections", *(f"-{f.lstrip('-')}" for f in given)]
    flags.append(f"-relocation-model={'pic' if is_movable else 'static'}")
    return _intent(command, compiles, own)._replace(is_position_independent=is_movable), read, flags


def _read(words: list[str], directory: str) -> list[str] | Reason:
    try:
        return list(_joined(arguments.expand_response_files(words, directory)))
    except arguments.ReadableOnce:
        return reasons.READABLE_ONCE
    except (OSError, ValueError):
        return reasons.UNREADABLE_RESPONSE_FILE


def _intent(command: Command, compiles: list[Command], words: list[str]) -> Intent:
    steering = [word for word in words if _STEERS_LTO.fullmatch(word)]
    options = tuple(found[1] or found[2] for w in words if (found := _LLVM_OPTION.fullmatch(w)))
    reason = None if all(map(_UNDERSTOOD.fullmatch, steering)) else reasons.UNUSUAL_LINK
    # A job with -E prepares assembly, whose object is a native input.
    compiling = (word for job in compiles if "-E" not in job for word in job)
    if in_a_compile := obstacle([*compiling, "-fno-lto"]):
        reason = in_a_compile[0]
    # A link vectorises whatever these say, but seldom where a recipe would.
    bans = (option for flag, option in _BANS.items() if flag in command)
    options += tuple(bans)
    mandate = Mandate(options)
    shaping = (word for word in (*steering, *options) if "/" not in word)
    return Intent(reason, mandate, "pi" in mandate.relocation, digest_of(shaping))


def _joined(words: Sequence[str]) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        takes_value = word.startswith("-") and word.lstrip("-") in ("mllvm", "plugin", "plugin-opt")
        yield f"{word}={next(rest, '')}" if takes_value else word
