"""Real Dask scheduler and worker processes, on loopback."""

import json
import os
import subprocess
from pathlib import Path

import psutil
import pytest
from support import EXAMPLE, front_end, wait_for, workers_of

import grace as library

TUNE = (
    "in",
    "--objective",
    "instcount",
    "--refine",
    "append",
    "--top",
    "40",
    "--no-cache",
    "--json",
)


class Dask:
    def __init__(self):
        self.processes = []
        self._start(
            "scheduler",
            "--port",
            "0",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "s.json",
        )
        wait_for(lambda: Path("s.json").exists() and Path("s.json").read_text().endswith("}"))
        self.address = json.loads(Path("s.json").read_text())["address"]

    def _start(self, *words, **options):
        log = Path(f"dask{len(self.processes)}.log")
        with log.open("w") as file:
            command = ["dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
            self.processes.append(subprocess.Popen(command, stderr=file, **options))
        return log

    def add_worker(self, llvm="18"):
        # A folder of its own, where the client's relative paths mean nothing.
        home = Path(f"home{len(self.processes)}")
        home.mkdir()
        words = (
            "worker",
            self.address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        log = self._start(*words, cwd=home, env={**os.environ, "GRACE_LLVM": llvm})
        wait_for(lambda: "Registered to" in log.read_text())
        return psutil.Process(self.processes[-1].pid)


@pytest.fixture
def dask():
    cluster = Dask()
    yield cluster
    for process in cluster.processes:
        process.kill()
        process.wait()


@pytest.fixture
def inputs(llvm):
    Path("in").mkdir()
    for level in ("O1", "O2", "Oz"):
        front_end(llvm, EXAMPLE, Path(f"in/{level}.bc"), f"-{level}")


def results(lines):
    return [{**json.loads(line), "seconds": 0} for line in lines.splitlines()]


def test_tuning_survives_a_killed_worker_and_refuses_a_foreign_one(
    dask, grace, inputs, small_coreset
):
    victim = dask.add_worker()
    dask.add_worker()
    foreign = dask.add_worker(llvm="19")
    command = ["grace", "tune", *TUNE, "--scheduler", dask.address]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as client:
        wait_for(lambda: workers_of(victim))  # it starts one for its first trials
        assert client.poll() is None
        victim.kill()
        stdout, stderr = client.communicate(timeout=240)
    assert client.returncode == 0, stderr
    assert results(stdout) == results(grace("tune", *TUNE).stdout)
    assert "refusing the Dask worker" in stderr and "LLVM 19" in stderr
    assert foreign.children() == []


@pytest.mark.thorough
def test_training_gives_the_same_coreset(dask, inputs):
    library.slice_corpus(
        Path("in"), Path("slices"), min_instructions=20, max_instructions=60, per_package=4
    )
    dask.add_worker()
    options = {"objective": "instcount", "k": 2, "effort": 0.02, "no_cache": True}
    assert library.train("slices", scheduler=dask.address, **options) == library.train(
        "slices", **options
    )


def test_a_cluster_with_only_another_llvm_is_refused(dask, grace, inputs):
    dask.add_worker(llvm="22")
    assert (
        "no worker with LLVM 18"
        in grace("tune", *TUNE, "--scheduler", dask.address, status=2).stderr
    )


@pytest.mark.thorough
def test_bench_gives_the_same_records_on_a_cluster(llvm, grace, dask):
    dask.add_worker()
    Path("suites/one").mkdir(parents=True)
    front_end(llvm, EXAMPLE, Path("suites/one/console.bc"))
    words = ("bench", "suites", "--methods", "grace", "--evaluations", 4, "--json")
    [local], [remote] = (
        grace(*words, *more).records for more in ((), ("--scheduler", dask.address))
    )
    assert local | {"seconds": 0} == remote | {"seconds": 0}
