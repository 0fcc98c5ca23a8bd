"""Gives `grace cc` every flag that clang lists, and holds its object against clang's own.

    python benchmarks/flag_sweep.py [--sample 40] [--journal sweep.jsonl]

The launcher must leave clang's object, or one that keeps all that docs/limits.md lists. This is
judged with `pyelftools`, and not by GRACE's own reader. A flag is left out where clang refuses it,
or where neither clang's driver nor the launcher takes any notice of it.
"""

import argparse
import functools
import io
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import journal
from elftools.elf.elffile import ELFFile
from measuring import GRACE, measure, print_header, print_row

from grace.core.arguments import Arguments
from grace.toolchain import discovery

SOURCE = Path(__file__).parent.parent.absolute() / "tests" / "cases" / "hazards.c"
TARGETS = {
    "x86-64": (),
    "thumb": ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4"),
    "riscv": ("--target=riscv32-none-elf", "-march=rv32imac"),
    "aarch64": ("--target=aarch64-linux-gnu",),
}
# The first breaks every rule if it is let, and is then the smaller.
SEQUENCES = (
    ["-inline-threshold=45", "default<Oz>", "loop-idiom", "slp-vectorizer", "gvn-hoist"],
    ["-disable-loop-idiom-all=true", "default<Oz>", "slp-vectorizer", "gvn-hoist"],
)
# For the flags whose values clang does not list.
VALUES = {
    "-fsanitize=": "address hwaddress memory thread undefined kcfi safe-stack kernel-address",
    "-fsanitize-coverage=": "trace-pc trace-pc-guard",
    "-fexperimental-sanitize-metadata=": "all",
    "-mcmodel=": "tiny small medium large medany",
    "-mfloat-abi=": "soft softfp hard",
    "-mbranch-protection=": "standard",
    "-mstack-protector-guard=": "global tls",
    "-fpatchable-function-entry=": "2 4,2",
    "-flto=": "thin full",
}
# Their values are processors and languages, each of which is a target of its own.
OPEN_ENDED = ("-mcpu=", "-march=", "-mtune=")
ORDINARY = re.compile(r"\.[lst]?(text|data|rodata|bss)\b.*|\.(rela?|crel|group|debug_).*")
PER_FUNCTION = re.compile(r"(\.ARM\.ex(idx|tab)|\.gcc_except_table).*")
ABSOLUTE = {"x64": {1, 10, 11}, "ARM": {2, 47, 48}, "AArch64": {257}, "RISC-V": {1, 26, 27, 28}}


def listed_flags(clang: str) -> list[str]:
    """Each with a space before its value, if that is a word of its own. Warnings are left out."""

    def completions(start: str) -> list[str]:
        lines = measure([clang, f"--autocomplete={start}"]).output.splitlines()
        return [line.partition("\t")[0] for line in lines if line]

    usage = measure([clang, "--help-hidden"]).output
    separate = set(re.findall(r"^  (-\S+) <", usage, re.MULTILINE))
    names = {*completions("-"), *re.findall(r"^  (-[^\s<]+)", usage, re.MULTILINE)}
    flags = []
    for name in sorted(name for name in names if not re.match(r"-W(?!.,)", name)):
        if name.endswith(("=", ",")) or name in separate:
            listed = [] if name in OPEN_ENDED else completions(name + "," * (name in separate))
            values = VALUES.get(name, "").split() or [v for v in listed if v[0] != "-"] or ["1"]
            flags += [name + " " * (name in separate) + value for value in values]
        else:
            flags.append(name)
    return flags


def run(words: list, folder: Path, **variables: str) -> tuple[int, bytes]:
    folder.mkdir(exist_ok=True)
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder.parent), **variables}
    done = subprocess.run(
        words, cwd=folder, env=environment, input=b"", capture_output=True, timeout=120
    )
    return done.returncode, done.stderr


def traits(data: bytes, is_position_independent: bool) -> tuple[set, set]:
    """What a candidate must have too, and what it may not add to."""
    elf = ELFFile(io.BytesIO(data))
    sections = list(elf.iter_sections())
    symbols = [s for table in elf.iter_sections("SHT_SYMTAB") for s in table.iter_symbols()]
    kept = {PER_FUNCTION.sub(r"\1", s.name) for s in sections if not ORDINARY.fullmatch(s.name)}
    bounded = set()
    for symbol in symbols:
        name, index, binding = symbol.name, symbol["st_shndx"], symbol["st_info"]["bind"]
        if index == "SHN_UNDEF":
            bounded.add(("needs", name))
        elif binding != "STB_LOCAL":
            kept.add(("exports", name, binding, symbol["st_other"]["visibility"]))
        if name.startswith("witness_") or name in ("guarded", "start"):
            kept.add(("size", name, symbol["st_size"]))
        if name == "start":
            kept.add(("start lies in", sections[index].name))
    kept |= {need for need in bounded if not re.match("(__aeabi_)?mem", need[1])}
    kept |= {
        (s.name, s["sh_size"]) for s in sections if s.name.startswith((".init_array", ".ctors"))
    }
    for table in sections if is_position_independent else ():
        if (
            table["sh_type"] in ("SHT_REL", "SHT_RELA")
            and sections[table["sh_info"]]["sh_flags"] & 2
        ):
            kinds = {relocation["r_info_type"] for relocation in table.iter_relocations()}
            bounded |= {
                ("absolute", kind) for kind in kinds & ABSOLUTE.get(elf.get_machine_arch(), {1})
            }
    return kept, bounded


def faults(own: Path, launched: Path, settings: bytes) -> Iterator[str]:
    files = [sorted(str(p.relative_to(at)) for p in at.rglob("*")) for at in (own, launched)]
    if len(files[0]) != len(files[1]):  # some have a random name
        yield f"writes {files[1]}, not {files[0]}"
    elif (own / "a.o").is_file():
        plain, tuned = ((folder / "a.o").read_bytes() for folder in (own, launched))
        if plain != tuned and plain.startswith(b"\x7fELF"):
            is_static = b'"-mrelocation-model" "static"' in settings
            (kept, bounded), (found, needed) = (traits(d, not is_static) for d in (plain, tuned))
            yield from (f"loses {trait}" for trait in sorted(map(str, kept - found)))
            yield from (f"adds {trait}" for trait in sorted(map(str, needed - bounded)))


@functools.cache
def driver_says(command: tuple[str, ...]) -> tuple[int, bytes]:
    with tempfile.TemporaryDirectory() as scratch:
        status, printed = run([*command, "-###"], Path(scratch, "asked"))
    jobs = (line for line in printed.splitlines() if line.startswith(b' "'))
    return status or b"error: " in printed, b"\n".join(jobs).replace(os.fsencode(scratch), b"")


def examine(clang: str, shared: Path, case: journal.Case) -> dict:
    target, flag = case
    start, end = (clang, *TARGETS[target], "-Oz", "-fexceptions"), ("-c", str(SOURCE), "-o", "a.o")
    command = (*start, *flag.split(), *end)
    is_refused, settings = driver_says(command)
    if is_refused:
        return {"verdict": "refused", "faults": []}
    if settings == driver_says((*start, *end))[1] and Arguments([flag]).flags == (flag,):
        return {"verdict": "idle", "faults": []}
    with tempfile.TemporaryDirectory() as scratch:
        own, launched, log = (Path(scratch, name) for name in ("own", "new", "log"))
        status, _ = run(command, own)
        if status:
            return {"verdict": "refused", "faults": []}
        chosen = {"GRACE_CORESET": str(shared / "coreset.json"), "GRACE_REFINE": "none"}
        caching = {"GRACE_CACHE_DIR": str(shared), "GRACE_NO_CACHE": "1", "GRACE_LOG": str(log)}
        status, printed = run([*GRACE, "cc", *command], launched, **chosen, **caching)
        if b"frontend command failed" in printed:  # with some flags it crashes by chance
            return {"verdict": "refused", "faults": []}
        found = [f"exits with {status}"] if status else list(faults(own, launched, settings))
        found += [line.decode() for line in printed.splitlines() if line.startswith(b"grace:")]
        verdict = re.findall(r" \[([a-z-]+)\](?:$|; run)", log.read_text(), re.MULTILINE)[-1]
    return {"verdict": verdict, "faults": found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--targets", default=",".join(TARGETS))
    parser.add_argument("--only", help="a comma list of flags, in place of all that clang lists")
    parser.add_argument("--sample", type=int, help="so many cases, drawn by --seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    clang = discovery.select(options.llvm).tool("clang")
    flags = options.only.split(",") if options.only else listed_flags(clang)
    cases = [(target, flag) for target in options.targets.split(",") for flag in flags]
    random.Random(options.seed).shuffle(cases)
    totals = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as shared:
        coreset = {"format": 1, "sequences": [{"genes": genes} for genes in SEQUENCES]}
        Path(shared, "coreset.json").write_text(json.dumps(coreset))
        work = functools.partial(examine, clang, Path(shared))
        chosen = cases[: options.sample]
        for case, result in journal.results(work, chosen, options.journal, options.jobs):
            verdict = result["verdict"]
            kind = verdict if verdict in ("refused", "idle", "tuned") else "untuned"
            totals[case[0]].update({kind: 1, "faulty": bool(result["faults"])})
            if result["faults"]:
                print(
                    *case, f"[{verdict}]:", "; ".join(result["faults"]), file=sys.stderr, flush=True
                )
    print_header("Target", "Refused by clang", "Without effect", "Tuned", "Clang's own", "Faults")
    for target, total in sorted(totals.items()):
        print_row(
            target, *(total[key] for key in ("refused", "idle", "tuned", "untuned", "faulty"))
        )
    sys.exit(any(total["faulty"] for total in totals.values()))


if __name__ == "__main__":
    main()
