"""Tunes generated Rust programs through Cargo, and compares what they print with Cargo's own.

    python benchmarks/differential_rust.py [--programs 24] [--journal run.jsonl]

Each program holds a different sample of the standard library, which is most of the tuned module.
`grace project` gets no check, so a wrong recipe would ship. The profiles take turns.
"""

import argparse
import functools
import itertools
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import journal
from differential_builds import write_coreset
from measuring import GRACE, measure, print_header, print_row
from platforms import PLATFORMS

EXERCISES = Path(__file__).parent.absolute() / "rust_exercises.rs"
MANIFEST = """[package]
name = "specimen"
edition = "2021"
[profile.release]
lto = true
{}
"""
PROFILES = {
    "z": 'opt-level = "z"',
    "s-checked": 'opt-level = "s"\noverflow-checks = true',
    "z-abort": 'opt-level = "z"\npanic = "abort"\ncodegen-units = 1\nstrip = true',
}
INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "u128", "i128")
OPERATIONS = (
    *("{}.wrapping_add({})", "{}.wrapping_mul({})", "{}.saturating_sub({})", "{}.min({})"),
    *("{}.checked_div({}).unwrap_or(7)", "{}.checked_mul({}).unwrap_or(3)", "({} ^ {})"),
    *("{}.rotate_left({} as u32)", "{}.wrapping_shr({} as u32)", "({}.swap_bytes() | {})"),
)
USES = ("sorting", "trees", "queues", "text", "reals", "objects", "slices", "threads")
CALLS, RUN_S = 5, 30


def expression(rng: random.Random, depth: int) -> str:
    if depth == 0:
        return rng.choice("ab")
    return rng.choice(OPERATIONS).format(*(expression(rng, rng.randrange(depth)) for _ in "ab"))


def source(rng: random.Random, may_unwind: bool) -> str:
    calls = []
    for use in [*rng.sample(USES, CALLS), *["unwinding"] * may_unwind]:
        kind = rng.choice(INTEGERS)
        mix = f"|a, b| {{ let (a, b) = (a as {kind}, b as {kind}); {expression(rng, 3)} as u64 }}"
        calls.append(f"    {use}(&numbers({rng.getrandbits(60)}, {rng.randint(9, 200)}, {mix}));\n")
    return f"{EXERCISES.read_text()}\nfn main() {{\n{''.join(calls)}}}\n"


def examine(options: argparse.Namespace, case: journal.Case) -> dict:
    profile, seed = case
    with tempfile.TemporaryDirectory() as scratch:
        tree, rng = Path(scratch), random.Random(seed)
        (tree / "src").mkdir()
        (tree / "src" / "main.rs").write_text(source(rng, "abort" not in profile))
        (tree / "Cargo.toml").write_text(MANIFEST.format(PROFILES[profile]))
        build, image = "cargo build --release --offline", tree / "target" / "release" / "specimen"
        plain_s = measure(build.split(), tree).cpu_s
        plain, expected = image.read_bytes(), PLATFORMS["x86-64"].behaviour(image, RUN_S)
        assert expected.startswith("0 "), f"{case} fails as Cargo builds it"
        write_coreset(tree / "coreset.json", "x86-64", rng)
        words = ["--build", build, "--artifact", image, "--coreset", "coreset.json", "--jobs", 1]
        words += ["--seed", seed, "--budget", options.builds * plain_s]
        measure([*GRACE, "project", *words], tree, GRACE_CACHE_DIR=f"{scratch}/cache")
        if (found := PLATFORMS["x86-64"].behaviour(image, RUN_S)) != expected:
            return {"outcome": "wrong", "found": found[:200]}
        return {"outcome": "untuned" if image.read_bytes() == plain else "tuned"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=24)
    parser.add_argument("--builds", type=int, default=25, help="the budget, in clean builds")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    cases = list(zip(itertools.cycle(PROFILES), map(str, range(options.programs))))
    totals = defaultdict(Counter)
    work = functools.partial(examine, options)
    for case, result in journal.results(work, cases, options.journal, options.jobs):
        totals[case[0]][result["outcome"]] += 1
        if result["outcome"] == "wrong":
            print("mismatch:", *case, result["found"], file=sys.stderr, flush=True)
    print_header("Profile", "Cargo's own shipped", "Tuned", "Mismatches")
    for profile, total in totals.items():
        print_row(profile, *(total[outcome] for outcome in ("untuned", "tuned", "wrong")))
    sys.exit(any(total["wrong"] for total in totals.values()))


if __name__ == "__main__":
    main()
