import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from firmware import Firmware
from hypothesis import settings
from support import EXAMPLE, ROOT, front_end, thorough, write_coreset

from grace import config
from grace.core.trial import Source
from grace.engine.opening import open_engine
from grace.toolchain import discovery

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """A cache and a working folder for each test. Toolchains are shared, since they are large."""
    for name in list(os.environ):
        if (name.startswith("GRACE_") and name != "GRACE_DATA_DIR") or name in ("CC", "CXX"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GRACE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GRACE_LLVM", "18")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture(scope="session")
def llvm():
    return discovery.select("18")


@pytest.fixture(scope="session", params=[18, thorough(19), 22])
def each_llvm(request):
    return discovery.select(str(request.param))


@pytest.fixture(scope="session")
def clang(llvm):
    return llvm.tool("clang")


@pytest.fixture
def engine_for():
    opened = []

    def make(toolchain, **options):
        opened.append(open_engine(config.load({"jobs": 1, **options}), toolchain))
        return opened[-1]

    yield make
    for engine in opened:
        engine.__exit__()


@pytest.fixture
def load():
    def loaded(engine, path=EXAMPLE, *flags):
        bitcode = front_end(engine.toolchain, path, Path(f"{path.stem}.bc"), *flags)
        return engine.load([Source(path.name, bitcode.read_bytes())])[0]

    return loaded


@pytest.fixture
def grace():
    """Runs the command, checks its exit status, and parses `--json` output into `.records`."""

    def run(*words, status=0):
        done = subprocess.run(["grace", *map(str, words)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        if "--json" in words:
            done.records = [json.loads(line) for line in done.stdout.splitlines()]
        return done

    return run


@pytest.fixture
def small_coreset(tmp_path, monkeypatch):
    """Makes a few fixed sequences the default, so a test does not hang on what was trained."""
    path = write_coreset(
        tmp_path / "small.json",
        ["default<Oz>", "gvn-hoist", "simplifycfg<hoist-common-insts;sink-common-insts>"],
        ["default<Oz>", "default<Oz>", "-disable-machine-licm=true"],
        ["-inline-threshold=-10", "default<Oz>", "gvn", "instcombine", "-tail-merge-size=1"],
        ["sroa", "early-cse<memssa>", "simplifycfg", "instcombine", "gvn", "simplifycfg"],
    )
    monkeypatch.setenv("GRACE_CORESET", str(path))
    return path


@pytest.fixture(scope="session")
def suites(tmp_path_factory):
    """The paper's test programs, which are other people's and live outside the repository."""
    source = ROOT.parent / "shared" / "suites"
    if not source.is_dir():
        pytest.skip("the test suites are not beside this checkout")
    folder = tmp_path_factory.mktemp("suites")
    for path in source.iterdir():
        if path.name.endswith(".tar.xz"):
            subprocess.run(["tar", "-C", folder, "-xf", path], check=True)
        else:
            (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture
def firmware(llvm, grace):
    return Firmware(llvm, grace)
