"""Flags whose effect the way through `opt` would lose or break."""

import re
from collections.abc import Sequence

from grace.core import arguments, reasons
from grace.core.reasons import Reason

_READS_A_PROFILE = r"-fprofile(-instr)?-use(=.*)?"
_OBSTACLES = {
    reasons.LTO_COMPILE: r"-flto(=.*)?|-ffat-lto-objects|-fthinlto-index=.*",
    reasons.SANITIZER: r"-fsanitize(-coverage)?=.*",
    reasons.PROFILING: r"--?coverage|-ftest-coverage|-fcoverage-mapping|-pg?"
    r"|-f(cs-|memory-|auto-)?profile(-arcs|-generate|-instr-.*|-use|-sample-use)?(=.*)?"
    r"|-fxray-instrument|-finstrument-function.*|-fpseudo-probe-for-profiling",
    reasons.VECTOR_LIBRARY: r"-fveclib=(?!none).*",
    reasons.PLUGIN: r"-f(pass-)?plugin=.*|-load",
    reasons.EMBEDDED_INPUT: r"-fembed-bitcode(=.*)?|-[fg]record-(command-line|gcc-switches)",
    reasons.EXTRA_OUTPUT: r"--?save-temps(=.*)?|-fsave-optimization-record(=.*)?|-ftime-trace.*"
    r"|-MJ.*|-gcodeview|-foptimization-record-file=.*|-fmodule-output(=.*)?",
    reasons.COMPACT_RELOCATIONS: r"--crel",
    reasons.OFFLOADING: r"--(cuda-gpu|offload)-arch=.*|-fopenmp-targets=.*|-fsycl",
    reasons.NO_OBJECT_FILE: r"-E|-S|-MM?|-fsyntax-only|-emit-llvm|-emit-ast|--analyze"
    r"|--precompile|-###",
}


def obstacle(flags: Sequence[str]) -> tuple[Reason, str] | None:
    """The reason and the flag, where a step with these flags cannot be tuned."""
    words = list(flags)
    if "-fno-lto" in words:
        last = len(words) - words[::-1].index("-fno-lto")
        words = [w for w in words[:last] if not w.startswith("-flto")] + words[last:]
    if arguments.level(words) in ("O2", "O3"):
        words = [word for word in words if not re.fullmatch(_READS_A_PROFILE, word)]
    for reason, pattern in _OBSTACLES.items():
        for word in words:
            if re.fullmatch(pattern, word):
                return reason, word
    return None
