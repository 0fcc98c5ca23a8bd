"""Helpers. They measure with stock tools only, so that they can judge GRACE's own figures."""

import contextlib
import json
import re
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from grace import routes
from grace.cc import wanted
from grace.core.compilation import Compilation
from grace.core.mandate import FREE
from grace.routes.invocation import Invocation

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
BALLAST = ("-include", str(CASES / "ballast.h"))
EXAMPLE = ROOT / "examples" / "console.c"


def run(*words, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def front_end(toolchain, source, output, *flags):
    form = "-S" if output.suffix == ".ll" else "-c"
    no_passes = ("-Xclang", "-disable-llvm-passes", "-emit-llvm")
    run(toolchain.tool("clang"), "-Oz", *flags, *no_passes, form, source, "-o", output)
    return output


def build(toolchain, source, recipe, output, *flags):
    route = routes.of_file(Compilation(str(source), ("-Oz", *flags)), toolchain)
    for command in route.plan(recipe, True, output, Path(output).suffix, FREE):
        run(*command)
    return Path(output)


def count_after(toolchain, path, pipeline="no-op-module"):
    text = run(toolchain.tool("opt"), f"-passes={pipeline}", "-S", path)
    lines = re.findall(r"^  (?![ \]#]).*", text, re.MULTILINE)
    return sum("@llvm.dbg." not in line for line in lines)


def size_of(toolchain, path):
    text, data = run(toolchain.tool("llvm-size"), path).splitlines()[1].split()[:2]
    return int(text) + int(data)


def output_of(toolchain, *inputs):
    """Link and run."""
    run(toolchain.tool("clang"), "--driver-mode=g++", *inputs, "-lm", "-o", "program")
    return run("./program", timeout=60)


def recognised(words):
    """The step that the launcher sees in a command, or its reason to pass it through."""
    return routes.recognise(Invocation(words, wanted.is_wanted))


def thorough(*values):
    """A case that CI leaves out, since another covers most of what it does."""
    return pytest.param(*values, marks=pytest.mark.thorough)


def write_coreset(path, *sequences):
    path.write_text(json.dumps({"format": 1, "sequences": [{"genes": s} for s in sequences]}))
    return path


def workers_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):  # a short-lived tool has just ended
        return [child for child in process.children() if "grace.worker" in child.cmdline()]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def slow_ir(functions=400):
    """A module that takes default<O3> a good second."""
    body = """define void @f{n}(ptr %p, i64 %n) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %at = getelementptr i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %w = mul i32 %v, {n}
  store i32 %w, ptr %at
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}}
"""
    head = 'target triple = "x86_64-unknown-linux-gnu"\n'
    return (head + "".join(body.format(n=n + 3) for n in range(functions))).encode()


def verdicts(grace):
    """How often the launcher gave each reason, by its id."""
    return {record["id"]: record["calls"] for record in grace("stats", "--json").records}
