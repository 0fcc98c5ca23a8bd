"""Asks clang what a compile will do: its front end's real command, and the passes that it runs."""

import contextlib
import functools
import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from grace.core import arguments, catalogue, pipeline, reasons
from grace.core.commands import Command, Execute
from grace.core.commands import execute as run
from grace.core.errors import CommandFailed, UsageError
from grace.core.files import read_json, write_json
from grace.core.folders import cache_dir
from grace.core.mandate import (
    NO_LOOP_VECTORS,
    NO_SLP_VECTORS,
    RELOCATION,
    Mandate,
    option_name,
)
from grace.core.reasons import Reason
from grace.core.scratch import scratch_folder
from grace.routes import profile
from grace.routes.intent import DryRun, Intent, digest_of
from grace.routes.obstacles import obstacle
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import usable_genes

# The output of a command that is only asked about. Its side files are named after it.
NOWHERE = "/grace-inquiry/object.o"
_PROBE_SOURCE = b"int grace_probe(int grace_value) { return grace_value; }\n"
_PROBE_IR = b"define i32 @grace_probe(i32 %value) {\n  ret i32 %value\n}\n"
_PASS = re.compile(r"^ *Running pass: (?:llvm::)?(\w+)", re.MULTILINE)
# Only clang runs it, and it shapes nothing but debug information.
_HARMLESS_PASSES = frozenset({"AssignmentTrackingPass"})
# These shape only the preprocessor or messages.
_IDLE_PAIR = re.compile(
    r"-[DUIo]|-main-file-name|-ferror-limit|-i(system|quote|dirafter)|-internal-[\w-]*isystem"
)
_IDLE = re.compile(r"-[WID].+|-w|-v|-pedantic.*|-f(no-)?(color-diag|diagnostics-|message-len).*")
_FORCED_HEADER = re.compile(r"-include(-pch)?")
_PROFILE = "-fprofile-instrument-use-path="
_SIDE_FILES = ("-dependency-file", "-serialize-diagnostic-file", "-opt-record-file")


def ask_clang(command: Command, execute: Execute, toolchain: Toolchain) -> Intent:
    """`command` compiles one file to NOWHERE."""
    front_ends = [job for job in DryRun(command, execute).jobs if job[1:2] == ["-cc1"]]
    if len(front_ends) != 1:
        return Intent(reasons.EXTRA_OUTPUT if front_ends else reasons.NO_OBJECT_FILE)
    [job] = front_ends
    settings = list(_settings(job))
    model = next(_values(job, "-mrelocation-model"), "pic")
    reason = _obstacle(job, command)
    try:
        read = None if reason else _profile(job, execute, toolchain)
    except CommandFailed:  # the user's own compile says what is wrong with the file
        return Intent(reasons.PROFILING)
    if read and read.level not in profile.LEVELS:
        return Intent(reasons.PROFILING)
    return Intent(
        reason or _added_pass(job, settings, read, execute, toolchain),
        Mandate(_options(job, model)),
        model != "static",
        digest_of(settings),
        read,
    )


def _profile(job: Command, execute: Execute, toolchain: Toolchain) -> profile.Profile | None:
    if not (paths := [w.removeprefix(_PROFILE) for w in job if w.startswith(_PROFILE)]):
        return None
    summary = execute([toolchain.tool("llvm-profdata"), "show", "--", paths[-1]]).text
    return profile.Profile(paths[-1], _level(job), "Instrumentation level: IR" in summary)


def _level(job: Command) -> str:
    return next((word[1:] for word in job[::-1] if re.fullmatch(r"-O\w*", word)), "O0")


def _values(job: Command, option: str) -> Iterator[str]:
    """The last comes first, since it is the one in force."""
    return (value for value, word in itertools.pairwise(job[::-1]) if word == option)


def _settings(job: Command) -> Iterator[str]:
    """The job without its input, its output or this machine's folders."""
    for word in _without(job[1:-1], _IDLE_PAIR):
        if not _IDLE.fullmatch(word):
            yield re.sub(r"[^=]*/.*", "<path>", word)


def _without(job: Command, option: re.Pattern[str]) -> Iterator[str]:
    """An option goes with the word after it."""
    words = iter(job)
    for word in words:
        if option.fullmatch(word):
            next(words, None)
        else:
            yield word


def _obstacle(job: Command, command: Command) -> Reason | None:
    # Where the assembler is a program of its own, the front end writes assembly for it.
    if found := obstacle([word for word in job if word != "-S"]):
        return found[0]
    if not {"-emit-obj", "-S"} & {*job} or ("-S" in job and NOWHERE in _values(job, "-o")):
        return reasons.NO_OBJECT_FILE
    if {*_SIDE_FILES} & {*job}:
        return reasons.EXTRA_OUTPUT
    level, asked = _level(job), arguments.level(command)
    is_overruled = asked in ("Os", "Oz", "O2", "O3") and level != asked
    return reasons.OTHER_LEVEL.about(level) if is_overruled else None


def _options(job: Command, model: str) -> tuple[str, ...]:
    """`opt` would vectorise where clang does not, and build tables of absolute addresses."""
    own = list(_values(job, "-mllvm"))[::-1]
    implied = [f"{RELOCATION}={model}"] * (model != "static")
    implied += [NO_LOOP_VECTORS] * ("-vectorize-loops" not in job)
    implied += [NO_SLP_VECTORS] * ("-vectorize-slp" not in job)
    return *own, *(o for o in implied if option_name(o) not in map(option_name, own))


def _added_pass(
    job: Command,
    settings: list[str],
    read: profile.Profile | None,
    execute: Execute,
    toolchain: Toolchain,
) -> Reason | None:
    """A pass that no recipe could hold does more than optimise. The answer is kept on disk."""
    question = os.fsencode("\0".join((job[0], toolchain.build, *settings)))
    memo = cache_dir() / "pipelines-1" / hashlib.sha256(question).hexdigest()[:24]
    try:
        added = read_json(memo, list[str], "pipeline record")
    except UsageError:
        try:
            passes = _passes_of(job, execute)
        except CommandFailed:  # the user's own compile says why, if it fails too
            return reasons.NOT_REPRODUCED
        added = sorted(passes - _optimising_passes(toolchain) - _HARMLESS_PASSES)
        with contextlib.suppress(OSError):
            write_json(memo, added)
    added = [name for name in added if not (read and name in profile.PASSES)]
    return reasons.ADDED_PASS.about(added[0]) if added else None


def _passes_of(job: Command, execute: Execute) -> set[str]:
    with scratch_folder() as scratch:
        probe = scratch / "probe"
        probe.write_bytes(_PROBE_IR if job[-2] == "ir" else _PROBE_SOURCE)
        # A header's own loops would set off passes that the probe alone does not.
        kept = _without(job[:-1], _FORCED_HEADER)
        words = [word.replace(str(Path(NOWHERE).parent), str(scratch)) for word in kept]
        asking = ("-fdebug-pass-manager", "-w", "-o", str(scratch / "object.o"), str(probe))
        return set(_PASS.findall(execute([*words, *asking]).text))


@functools.cache
def _optimising_passes(toolchain: Toolchain) -> set[str]:
    genes = usable_genes(toolchain, None, "experimental")
    passes = [gene for gene in genes if not catalogue.genes()[gene].is_option]
    text = f"{pipeline.LOWERING},{pipeline.passes_text(tuple(passes), toolchain.major)}"
    flags = [f"-passes={text}", "-debug-pass-manager", "-disable-output"]
    return set(_PASS.findall(run([toolchain.tool("opt"), *flags], given=_PROBE_IR).text))
