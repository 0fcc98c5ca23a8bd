"""A trial's outcome does not depend on the trials before it."""

import sys
from pathlib import Path

import pytest
from support import front_end, run, thorough

# Two releases of LLVM cannot share a process, and a fork of this one has run no trial yet.
SCRIPT = """
import hashlib, os, sys
from grace.core import catalogue, pipeline
from grace.llvm.door import Library
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context

llvm, data, major = Library(sys.argv[1]), open(sys.argv[2], "rb").read(), int(sys.argv[3])
usable = (g for aim in ("size", "speed") for g in catalogue.usable(aim, major, "experimental"))
refining = (gene.name for gene in catalogue.genes().values() if gene.only_refines)
options = sorted({gene for gene in (*usable, *refining) if gene[0] == "-"})

def trial(*genes):
    with Context(llvm) as context:
        module = context.parse(data)
        llvm.set_options(pipeline.options_of(genes, "opt"))
        run_passes(module, "default<O2>")
        llvm.set_options(pipeline.options_of(genes, "codegen"))
        return hashlib.sha256(emit_object(module)).hexdigest()

for option in options:
    if not os.fork():
        print(option, trial(option), trial(), flush=True)
        os._exit(0)
    os.wait()
plain = trial()
for option in options:
    print(option, trial(option), plain)
"""
SOURCE = """
void call(int);
static int step(int x) { return x & 1 ? x * 3 + 1 : x / 2; }
void branches(int a, int b, int c) { if (a > 0 && b < 9 && c != 4) call(step(step(a))); }
void loop(int *p, int *q, int n) { for (int i = 0; i < n; i++) p[i] = q[i] + n; }
void table(int k) {
  switch (k) { case 0: call(5); case 1: call(2); case 2: call(7); case 3: call(1); }
}
"""


@pytest.mark.parametrize(
    "target", [thorough(()), ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")]
)
def test_no_option_outlasts_its_trial_or_comes_too_late(llvm, target):
    Path("a.c").write_text(SOURCE)
    front_end(llvm, "a.c", Path("a.bc"), "-O2", *target)
    lines = run(sys.executable, "-c", SCRIPT, llvm.library, "a.bc", llvm.major).splitlines()
    first, later = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    assert first == later
    effective = {option for option, own, plain in map(str.split, later) if own != plain}
    assert "-jump-is-expensive=true" in effective and len(effective) > 10
