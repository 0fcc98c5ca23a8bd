"""`grace project` under signals, rivals and commands that misbehave."""

import os
import shutil
import signal
import subprocess
import time
import tracemalloc
from pathlib import Path

import pytest
from support import EXAMPLE, run, slow_ir, wait_for

from grace.core import arguments
from grace.core.shell import run_shell

PROJECT = ("project", "--top", "2", "--refine", "none", "-j1", "--build", "$CC -Oz -c a.c")
IS_UNTUNED = "cmp -s a.o plain.o"


@pytest.fixture(autouse=True)
def source(isolated, clang, small_coreset):
    shutil.copy(EXAMPLE, "a.c")
    run(clang, "-Oz", "-c", "a.c", "-o", "plain.o")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_command_and_leaves_no_untested_object(grace, monkeypatch, ending):
    waiting = f"trap 'touch told; exit' {ending.name[3:]}; touch started; sleep 60"
    process = subprocess.Popen(
        ["grace", *PROJECT, "--check", f"{IS_UNTUNED} || {{ {waiting}; }}"],
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    )
    wait_for(Path("started").exists)
    if ending == signal.SIGHUP:  # meanwhile, another run is kept out
        Path("inner").mkdir()
        with monkeypatch.context() as elsewhere:
            elsewhere.chdir("inner")
            assert "another `grace project`" in grace(*PROJECT, status=1).stderr
    process.send_signal(ending)
    assert process.wait() == 128 + ending
    assert {*os.listdir()} - {"inner"} == {"a.c", "plain.o", "started", "told"}  # noqa: PTH208


def test_tests_that_pass_only_once_blame_no_unit(grace):
    assert "not repeatable" in grace(*PROJECT, "--check", "mkdir out", status=1).stderr
    assert not Path("grace.lock").exists()


def test_a_command_that_ignores_the_signal_is_killed():
    done = run_shell("trap '' TERM; echo begun; sleep 60", timeout_s=0.2)
    assert (done.status, done.last_output) == (None, "begun") and done.seconds < 30


def test_output_is_digested_as_it_comes_and_a_server_holds_nothing_up():
    tracemalloc.start()
    done = run_shell("head -c 50000000 /dev/zero; test -p /dev/stdout && echo end; sleep 20 &")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert done.last_output.endswith("end") and len(done.last_output) < 3000 and peak < 10_000_000


def test_a_long_link_is_read_in_linear_time():
    start = time.process_time()
    assert len(arguments.Arguments([f"{n}.o" for n in range(200_000)]).inputs) == 200_000
    assert time.process_time() - start < 20


def test_a_load_that_times_out_says_so(llvm, grace):
    Path("slow.ll").write_bytes(slow_ir())
    run(llvm.tool("opt"), "slow.ll", "-o", "slow.bc")
    error = grace("tune", "slow.bc", "--trial-seconds", "0.00001", status=1).stderr
    assert "--trial-seconds" in error and "damaged" not in error
