"""How the size coresets carry over to other targets, on C units of the held-out packages.

    python benchmarks/targets.py [--sample 16]

It needs newlib's headers (Debian: libnewlib-dev). Gains are of summed bytes, with no refinement.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from measuring import gain, print_header, print_row

import grace
from grace.corpus.fetch import fetch
from grace.corpus.manifest import package_units, read_manifest

MANIFEST = Path(__file__).parent.parent / "corpus" / "packages.json"
CORESETS = ("size-x86-64", "size-thumb", "size-thumb1", "size-riscv", "size-wasm")
# webrtcvad refuses a processor that it does not know, and newlib has no jmp_buf for WebAssembly.
PORTABLE = "-D__pnacl__"
TARGETS = {
    "Thumb-2": "--target=thumbv7em-none-eabi -mcpu=cortex-m4",
    "Thumb-1": "--target=thumbv6m-none-eabi -mcpu=cortex-m0",
    "AArch64": "--target=aarch64-none-elf",
    "RISC-V 32": f"--target=riscv32-unknown-elf -march=rv32imac {PORTABLE}",
    "WebAssembly": f"--target=wasm32 -D__IEEE_LITTLE_ENDIAN -D_JBLEN=16 {PORTABLE}",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=16)
    options = parser.parse_args()
    units = [
        unit
        for package in read_manifest(MANIFEST)
        if package.validation
        for unit in package_units(package, fetch(package, MANIFEST.parent), MANIFEST)
        if unit.source.endswith(".c") and 3000 < unit.path.stat().st_size < 15000
    ]
    entries = [
        {"directory": str(u.directory), "file": u.source, "arguments": ["cc", *u.flags, u.source]}
        for u in random.Random(0).sample(units, options.sample)
    ]
    print_header("Target", "Units", *CORESETS)
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "compile_commands.json")
        database.write_text(json.dumps(entries))
        for target, text in TARGETS.items():
            flags = [*text.split(), "-isystem", "/usr/include/newlib"]
            gains = []
            for name in CORESETS:
                records = grace.tune(
                    database, clang_flags=flags, coreset=name, refine="none", llvm=18
                )
                tuned = [record for record in records if isinstance(record, grace.Tuned)]
                gains.append(gain(sum(r.baseline for r in tuned), sum(r.tuned for r in tuned)))
            print_row(target, len(tuned), *gains)


if __name__ == "__main__":
    main()
