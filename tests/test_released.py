"""What earlier releases stored, and the names that they offered, still work."""

import hashlib
import json
import shutil
from pathlib import Path

import interface
import pytest
from support import ROOT, run

from grace import config
from grace.bench.journal import Journal, Setup
from grace.bench.models import read_model
from grace.bench.registry import find
from grace.core.catalogue import OZ
from grace.core.files import read_json
from grace.core.limits import Limits
from grace.core.outcome import Measured
from grace.core.queries import PLAIN, Conditions, Measure, StackLimit
from grace.core.trial import Source, Trial
from grace.coreset.format import read_coreset
from grace.corpus.index import read_index
from grace.engine.cache import Cache
from grace.engine.engine import Engine
from grace.engine.pool import LocalPool
from grace.evaluators.workers import WorkerEvaluator
from grace.lock import check_recipe, read_lock
from grace.toolchain.model import Toolchain

FORMATS = ROOT / "tests" / "formats"
# What `interface.py` printed for the first release.
RELEASED = json.loads((FORMATS / "interface-1.json").read_text())


def test_python_names_keep_their_arguments_and_what_they_return():
    today = interface.python_names()
    for name, released in RELEASED["python"].items():
        assert set(released["offers"]) <= set(today[name]["offers"]), name
        fields = released.get("fields", [])
        assert today[name].get("fields", [])[: len(fields)] == fields, name
        parameters = released.get("parameters", [])
        assert [p for p in today[name].get("parameters", []) if p in parameters] == parameters, name


def test_every_flag_and_setting_is_still_there():
    today, settings = interface.flags(), config.Settings()
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(today[command]), command
    defaults = {name: getattr(settings, name) for name in RELEASED["settings"]}
    assert json.loads(json.dumps(defaults)) == RELEASED["settings"]
    assert config.load({"refine": "Tails,ga"}).refinements("none") == {"append", "ga"}


@pytest.mark.parametrize(
    ("target", "digest", "verdicts"),
    [
        ("queue.o", "a55ece1a921c6f8e", {"replayed"}),
        ("image", "be8dfdc3cc402be6", {"compiled-for-link", "replayed"}),
        ("work.o", "c3f9ab1aef25f3ea", {"replayed-for-speed"}),
    ],
)
def test_a_lock_file_replays_to_the_same_bytes(llvm, grace, monkeypatch, target, digest, verdicts):
    shutil.copytree(FORMATS / "replay-1", ".", dirs_exist_ok=True)
    monkeypatch.setenv("GRACE_LOCK", f"{target}.lock")
    run("make", f"CC=grace-cc {llvm.tool('clang')}", target)
    # The comment names the build of clang.
    run(llvm.tool("llvm-objcopy"), "--remove-section=.comment", target, "bare")
    assert hashlib.sha256(Path("bare").read_bytes()).hexdigest()[:16] == digest
    assert {record["id"] for record in grace("stats", "--json").records} == verdicts


def test_statistics_without_ids_still_count(grace, tmp_path):
    (tmp_path / "cache").mkdir()
    shutil.copy(FORMATS / "stats-1.log", tmp_path / "cache")
    grace("cc", "true")
    records = {record["id"]: record for record in grace("stats", "--json").records}
    assert records["not-clang"]["calls"] == 2
    assert records["other-level"]["event"] == "-O2, not -Os or -Oz"
    assert (records["replayed"]["baseline"], records["replayed"]["tuned"]) == (1082, 1051)


def test_stored_files_still_open():
    assert read_coreset(FORMATS / "coreset-1.json").training.seed == 0
    assert read_index(FORMATS / "corpus-1").modules[0].package == "main"
    for name, kinds in (("grace-1.lock", {"size"}), ("link-1.lock", {"prelink", "link"})):
        entries = read_lock(FORMATS / name).values()
        assert {entry.kind for entry in entries} == kinds
        for entry in entries:
            check_recipe(FORMATS / name, entry)
    shutil.copytree(FORMATS / "bench-1", "run")
    setup = read_json(Path("run/setup.json"), Setup, "set-up")
    assert Journal(Path("run"), setup).find("oz", "", "one/a.ll", "0123456789abcdef").baseline == 9
    assert read_model(Path("run"), "pdcat", find("pdcat"), "instcount", ("dce",))["mask"].high == 2


def test_a_stored_training_run_is_still_found():
    """This toolchain has no tools, so only the store can answer."""
    shutil.copytree(FORMATS / "work-dir-1", "run")
    nothing = Toolchain(Path("absent"), "18.1.8", None)
    genes = ("-enable-pre=false", "sroa", "gvn", "-disable-lsr=true")
    linked = Conditions(True, ("f",), StackLimit(64, {"f": 8}))
    with Engine(nothing, LocalPool(nothing, Limits(), 1), Cache(Path("run"))) as engine:
        [program] = engine.load([Source("f.ll", b"define void @f() {\n  ret void\n}\n")])
        found = [
            WorkerEvaluator(engine, objective, conditions=conditions).measure([trial])[0]
            for objective, conditions, trial in (
                ("instcount", PLAIN, Trial(program, OZ)),
                ("size", PLAIN, Trial(program, genes, (2,))),
                ("cycles", Conditions(cpu="znver3"), Trial(program, genes)),
                ("size", linked, Trial(program, genes, per_function=True)),
            )
        ]
        spelt = ("instcount", genes[:1], ("function(sroa,gvn)",), genes[3:])
        for conditions in (Conditions(counts_debug=True), PLAIN):
            query = Measure(*spelt, conditions=conditions, in_process=True)
            found += engine.ask([(program.source, query)])
    assert found == [Measured(cost) for cost in range(1, 7)]
