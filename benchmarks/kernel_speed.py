"""Real speed of the kernels under `runtime` or `cycles`, against clang -O3.

    python benchmarks/kernel_speed.py [--budget 60] [--profile] [--only gemm,lu]
    python benchmarks/kernel_speed.py --objective cycles
    python benchmarks/kernel_speed.py --packages timed [--only mujs/match]
    python benchmarks/kernel_speed.py --false-claims 100

Each speed-up is timed here once more, on runs that had no part in the choice. Run it on an idle
machine. `--false-claims` counts how often a search among copies of the baseline claims a speed-up.
`--packages` takes what `grace corpus build corpus/timed.json` wrote, and times the workloads of the
packages that it holds out in place of the kernels.
"""

import argparse
import shlex
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from measuring import measure, print_header, print_row

import grace
from grace import config, objectives, routes
from grace.api.user_commands import CandidateCommands
from grace.building.unit import Terms, Unit
from grace.core.catalogue import O3
from grace.core.compilation import Compilation
from grace.core.shell import run_shell
from grace.core.trial import NEVER
from grace.corpus.index import read_index
from grace.corpus.manifest import read_manifest
from grace.engine.opening import open_engine
from grace.evaluators.clock import Clock
from grace.evaluators.timed import TimedEvaluator
from grace.gates import significance
from grace.stages.ledger import RacingLedger
from grace.toolchain import discovery

FOLDER = Path(__file__).parent.absolute() / "kernels"
KERNELS = sorted(path.stem for path in FOLDER.glob("*.c") if path.stem != "driver")
TIMED = FOLDER.parent.parent / "corpus" / "timed.json"


class Kernel(NamedTuple):
    """The program that `link` makes of the object takes the name as its argument."""

    name: str
    source: Path
    link: str


def link_command(toolchain, scratch: Path) -> str:
    """The candidate comes first, so it displaces its untuned twin in the archive."""
    clang = toolchain.tool("clang")
    measure([clang, "-O3", "-c", *FOLDER.glob("*.c")], scratch)
    measure([toolchain.tool("llvm-ar"), "rcs", "all.a", *scratch.glob("*.o")], scratch)
    return f"{shlex.quote(clang)} -fuse-ld=lld {{}} {shlex.quote(f'{scratch}/all.a')} -o {{exe}}"


def own_kernels(toolchain, scratch: Path) -> list[Kernel]:
    link = link_command(toolchain, scratch)
    return [Kernel(name, FOLDER / f"{name}.c", link) for name in KERNELS]


def held_out_workloads(toolchain, corpus: Path, scratch: Path) -> list[Kernel]:
    clang, repeater = toolchain.tool("clang"), str(scratch / "repeat_main.o")
    measure([clang, "-O2", "-c", FOLDER.parent / "workloads" / "repeat_main.c", "-o", repeater])
    linker = [clang, "--driver-mode=g++", "-fuse-ld=lld", "-Wl,--wrap=main", repeater]
    link = shlex.join(linker) + " {} -o {exe}"
    real = {package.name for package in read_manifest(TIMED) if package.workloads}
    return [
        Kernel(f"{module.package}/{Path(module.path).stem}", corpus / module.path, link)
        for module in read_index(corpus).modules
        if module.validation and module.package in real
    ]


def retime(kernel: Kernel, baseline: Path, tuned: Path):
    def workload(path: Path):
        measure(["sh", "-c", kernel.link.format(path, exe=f"{path}.exe")])
        return lambda limit: run_shell(f"{path}.exe {kernel.name}", None, limit)

    clock = Clock(workload(baseline), output_varies=False)
    return clock.compare(workload(tuned))


def compare(toolchain, kernels: list[Kernel], scratch: Path, options: argparse.Namespace) -> None:
    print_header("Kernel", "Speed", "99% interval", "Candidates", "Has a profile", "Cost saved, %")
    speeds, baseline = [], scratch / "baseline.o"
    for kernel in kernels:
        name, source, link = kernel
        measure([toolchain.tool("clang"), "-O3", "-c", source, "-o", baseline])
        settings = {"objective": options.objective, "llvm": options.llvm, "no_cache": True}
        if options.objective == "runtime":
            settings |= {"link": link, "run": f"{{exe}} {name}", "budget": options.budget}
        [pick] = grace.tune(source, scratch / "tuned.o", profile=options.profile, **settings)
        if isinstance(pick, grace.Failed):
            raise SystemExit(pick.error)
        speed = None if pick.fell_back else retime(kernel, baseline, Path(pick.output))
        speeds.append(speed.ratio if speed else 1.0)
        interval = f"{speed.low:.2f} to {speed.high:.2f}" if speed else "baseline kept"
        has_profile = "yes" if pick.profile else "no"
        print_row(name, speeds[-1], interval, pick.evaluations, has_profile, 100 * pick.gain)
    print_row("Geometric mean", statistics.geometric_mean(speeds))


def false_claims(toolchain, link: str, scratch: Path, runs: int) -> None:
    """The workload is the driver with nothing to do, where noise weighs most."""
    twins = [(*O3, *["strip-dead-prototypes"] * count) for count in range(1, 9)]
    settings, claims = config.load({}), 0
    with open_engine(settings, toolchain) as engine:
        route = routes.of_file(Compilation(str(FOLDER / "lu.c"), ("-O3",)), toolchain)
        unit = Unit.load(engine, route, objectives.find("runtime"), "lu.c", scratch, Terms())
        testbed = CandidateCommands.of(settings, None, link, ("{exe}",)).testbed(unit)
        for _ in range(runs):
            evaluator = TimedEvaluator(
                clock=testbed.clock,
                # A path in place of a digest of the code, so that no twin is left out.
                build=lambda recipe, stop: str(unit.builder.file(recipe)),
                prepare=lambda recipe: testbed.prototype(recipe).workload(),
                seen=set(),
                threads=2,
                trial_seconds=60,
            )
            ledger = RacingLedger(evaluator.until, unit.program)
            ledger.measure_sequences(twins)
            for leader in ledger.ranking()[:1]:
                claims += not significance.judge(testbed.prototype(leader), NEVER).objection
    print(f"{claims} of {runs} searches claimed a speed-up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llvm", default="18")
    parser.add_argument("--objective", choices=("runtime", "cycles"), default="runtime")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--only")
    parser.add_argument("--profile", action="store_true", help="as for grace tune")
    parser.add_argument("--packages", type=Path, metavar="CORPUS")
    parser.add_argument("--false-claims", type=int, metavar="RUNS")
    options = parser.parse_args()
    toolchain = discovery.select(options.llvm)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.false_claims:
            false_claims(toolchain, link_command(toolchain, scratch), scratch, options.false_claims)
            return
        if options.packages:
            kernels = held_out_workloads(toolchain, options.packages.absolute(), scratch)
        else:
            kernels = own_kernels(toolchain, scratch)
        chosen = [k for k in kernels if not options.only or k.name in options.only.split(",")]
        compare(toolchain, chosen, scratch, options)


if __name__ == "__main__":
    main()
