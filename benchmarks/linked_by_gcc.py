"""Flash that `gcc -Os` saves on the images of linked.py, against `clang -Oz -flto`.

    python benchmarks/linked_by_gcc.py [--targets x86-64,cortex-m4,rv32]

It needs what linked.py does. GCC links through GNU ld, and each image must pass its tests.
"""

import argparse
import itertools
import re
import tempfile
from pathlib import Path

from linked import flash, prepare
from measuring import gain, measure, print_header, print_row
from platforms import MAIN_TARGETS, PLATFORMS
from projects import C_PROJECTS

from grace.toolchain import discovery

MAKE = ("make", "-B", "-f", "linked.mk")


def for_gcc(makefile: str) -> str:
    """GNU ld reads each archive once, unless they are a group."""
    text = re.sub(r" (--target=\S+|-fuse-ld=lld|-flto)", "", makefile).replace("-Oz", "-Os")
    # RISC-V's ld would rely on a global pointer, which lld does not and the start-up does not set.
    no_pointer = "'-Wl,--defsym=__global_pointer$$=0' " * ("rv32" in text)
    return text.replace("$^", f"{no_pointer}-Wl,--start-group $^").replace(
        "$(LDFLAGS)", "-Wl,--end-group"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--targets", default=MAIN_TARGETS)
    parser.add_argument("--only", default=C_PROJECTS)
    options = parser.parse_args()
    clang = discovery.select(options.llvm).tool("clang")
    print_header("Target", "Project", "clang's bytes", "Gain of gcc", "With -flto")
    for target, name in itertools.product(options.targets.split(","), options.only.split(",")):
        gcc = " ".join(PLATFORMS[target].gcc[:1]) or "gcc"
        with tempfile.TemporaryDirectory() as scratch:
            check = prepare(name, target, "yes", tree := Path(scratch, "tree"), clang)
            measure([*MAKE, f"CC={clang}"], tree)
            baseline, gains = flash(tree), []
            (tree / "linked.mk").write_text(for_gcc((tree / "linked.mk").read_text()))
            for compiler in (gcc, f"{gcc} -flto"):
                measure([*MAKE, f"CC={compiler}"], tree)
                measure(["sh", "-c", check], tree)
                gains.append(gain(baseline, flash(tree)))
        print_row(target, name, baseline, *gains)


if __name__ == "__main__":
    main()
