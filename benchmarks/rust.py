"""Flash saved in Rust programs at opt-level "z" with LTO, against Cargo's own build.

    python benchmarks/rust.py [--builds 200] [--only pulldown-cmark] [--journal run.jsonl]

The crates are Debian's: librust-pulldown-cmark-dev, librust-brotli-decompressor-dev and
librust-miniz-oxide-dev. The last runs as firmware, and needs qemu-system-arm and Rust's library for
thumbv7em-none-eabihf. The budget is the CPU time of so many clean builds, on one core. "Replay" is
the CPU time of a clean build from the lock file, which must give the same bytes in another folder.
"""

import argparse
import os
import re
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import journal
from linked import FIRMWARE, LAUNCHER, QEMU
from measuring import GRACE, gain, measure, print_header, print_row

from grace.toolchain.objects import object_size

REGISTRY = Path("/usr/share/cargo/registry")
THUMB = "thumbv7em-none-eabihf"
SETTINGS = f"""[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "{REGISTRY}"
[profile.release]
opt-level = "z"
lto = true
[target.{THUMB}]
rustflags = ["-Clink-arg=-Tlink.ld"]
"""


class Program(NamedTuple):
    """Its `check` may compare it with `./plain`, which is Cargo's own."""

    sources: Path
    image: str
    check: str
    words: str = ""


PROGRAMS = {
    "pulldown-cmark": Program(
        REGISTRY / "pulldown-cmark-0.9.2",
        "target/release/pulldown-cmark",
        'cat *.md tests/suite/*.rs > all && for flags in "" "-T -F -S -L -P -H" -e; do '
        "./plain $flags < all > expected && {image} $flags < all | cmp - expected || exit 1; done",
    ),
    "brotli-decompressor": Program(
        REGISTRY / "brotli-decompressor-2.3.4",
        "target/release/brotli-decompressor",
        "{image} < src/bin/ipsum.brotli | cmp - src/bin/ipsum.raw",
    ),
    "miniz_oxide": Program(
        FIRMWARE / "inflate",
        f"target/{THUMB}/release/inflate",
        QEMU + " {image}",
        f"--target {THUMB}",
    ),
}


def prepare(program: Program, tree: Path) -> None:
    shutil.copytree(program.sources, tree)
    shutil.copy(FIRMWARE / "link.ld", tree)
    manifest = tree / "Cargo.toml"  # Cargo would want the crates of its tests too
    manifest.write_text(re.sub(r"\[dev-dependencies.*\n([^[\n].*\n|\n)*", "", manifest.read_text()))
    (tree / ".cargo").mkdir()
    (tree / ".cargo" / "config.toml").write_text(SETTINGS)


def examine(case: journal.Case) -> dict:
    name, builds = case
    program = PROGRAMS[name]
    build = f"cargo build --release --offline -j1 {program.words}"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRACE_CACHE_DIR"] = scratch
        prepare(program, tree := Path(scratch, "tree"))
        prepare(program, other := Path(scratch, "other checkout"))
        plain = measure(build.split(), tree).cpu_s
        shutil.copy(tree / program.image, tree / "plain")
        words = ["--build", build, "--check", program.check.format(image=program.image)]
        words += ["--artifact", program.image, "--budget", int(builds) * plain, "--jobs", 1]
        usage = measure([*GRACE, "project", *words], tree)
        shutil.copy(tree / "grace.lock", other)
        replay = measure(build.split(), other, RUSTC_WRAPPER=str(LAUNCHER), GRACE_STRICT="1")
        own, tuned = ((tree / name).read_bytes() for name in ("plain", program.image))
        assert (other / program.image).read_bytes() == tuned
    return {
        "baseline": object_size(own, "llvm-size"),
        "tuned": object_size(tuned, "llvm-size"),
        "cpu": usage.cpu_s / plain,
        "replay": replay.cpu_s / plain,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(PROGRAMS))
    parser.add_argument("--builds", default="200")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="programs at once")
    parser.add_argument("--journal", type=Path, help="a file from which a killed run resumes")
    options = parser.parse_args()
    cases = [(name, options.builds) for name in options.only.split(",")]
    gains = []
    print_header("Program", "Budget", "Untuned", "Tuned", "Gain", "CPU", "Replay")
    for case, result in journal.results(examine, cases, options.journal, options.jobs):
        sizes = (result["baseline"], result["tuned"])
        gains.append(gain(*sizes))
        print_row(*case, *sizes, gains[-1], round(result["cpu"]), result["replay"])
    print_row("Mean", "", "", "", statistics.fmean(gains), "", "")


if __name__ == "__main__":
    main()
