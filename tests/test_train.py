import json
import shlex
import sqlite3
import statistics
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from support import EXAMPLE, wait_for

import grace as library
from grace.coreset.format import CoresetEntry, read_coreset

TRAIN = ("--objective", "instcount", "-k", "3", "--effort", "0.1")


@pytest.fixture
def corpus():
    entry = {"directory": str(EXAMPLE.parent), "file": EXAMPLE.name, "command": "cc -c console.c"}
    Path("compile_commands.json").write_text(json.dumps([entry]))
    library.build_corpus(Path("compile_commands.json"), Path("units"), kinds=["O2", "Oz"])
    library.slice_corpus(
        Path("units"), Path("slices"), min_instructions=20, max_instructions=90, per_package=6
    )
    return "slices"


def stored_rows():
    try:
        with closing(sqlite3.connect("file:run/results-1.sqlite?mode=ro", uri=True)) as db:
            return db.execute("SELECT count(*) FROM results").fetchone()[0]
    except sqlite3.Error:
        return 0


def test_a_killed_run_resumes_to_the_same_coreset(grace, corpus):
    done = grace("train", corpus, "-o", "a.json", *TRAIN, "--no-cache", "--jobs", "2")
    assert "finding synergies" in done.stderr
    whole = json.loads(Path("a.json").read_text())
    assert len(whole["sequences"]) == 3
    assert all({"avg", "std", "neg_rate"} <= set(entry) for entry in whole["sequences"])
    assert whole["sequences"][0]["added"] > 0
    assert whole["training"]["llvm"].startswith("18.")
    assert whole["training"]["command"].startswith(
        "grace train slices -o a.json --objective instcount -k 3"
    )

    Path("a.json").unlink()
    command = ["grace", "train", corpus, "-o", "a.json", *TRAIN, "--work-dir", "run", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: stored_rows() > 1500)
        process.kill()
    assert not Path("a.json").exists()
    grace(*command[1:])
    assert json.loads(Path("a.json").read_text()) == whole
    [record] = grace("tune", EXAMPLE, "--coreset", "a.json", "--refine", "none", "--json").records
    assert record["evaluations"] == 3


def test_held_out_packages_are_scored_but_never_trained_on(corpus):
    index = json.loads(Path(corpus, "corpus.json").read_text())
    for module in index["modules"][:8]:
        module.update(package="unseen", validation=True)
    Path(corpus, "corpus.json").write_text(json.dumps(index))
    coreset = library.train(corpus, "a.json", objective="instcount", k=2, effort=0.05)
    run = coreset.training
    assert (run.corpus.modules, run.corpus.held_out) == (len(index["modules"]) - 8, ["unseen"])
    held_out = [Path(corpus, module["path"]) for module in index["modules"][:8]]
    records = library.tune(held_out, objective="instcount", coreset="a.json", refine="none")
    gain = statistics.fmean(100 * record.gain for record in records)
    assert gain > 1 and run.validation_gain == pytest.approx(gain, abs=0.3)


def test_several_coresets_to_start_from_take_turns(corpus, monkeypatch):
    for name, genes in {"a": ["sroa", "gvn", "adce"], "b": ["instcombine"]}.items():
        coreset = {"format": 1, "sequences": [{"genes": [gene]} for gene in genes]}
        Path(name).write_text(json.dumps({**coreset, "guide": {"tails": [{"genes": genes}]}}))
    seeds = []

    def train_sequences(board, atlas, plan, progress):
        seeds.extend(gene for [gene] in plan.seeds)
        return [CoresetEntry(plan.seeds[0])]

    monkeypatch.setattr("grace.training.trainer.train_sequences", train_sequences)
    learned = library.train(corpus, objective="instcount", k=1, start_from=["a", Path("b")])
    assert seeds == ["sroa", "instcombine", "gvn", "adce"]
    assert " --start-from a --start-from b " in learned.training.command
    assert learned.guide.tails[0].genes == ("sroa", "gvn", "adce")
    with pytest.raises(library.UsageError, match="give one --start-from"):
        library.train(corpus, objective="instcount", picker=True, start_from=["a", "b"])


def short_coreset():
    sequences = [["sroa", "instcombine"], ["sroa", "gvn"], ["simplifycfg"], ["strip"]]
    entries = [{"genes": genes} for genes in sequences]
    Path("short.json").write_text(json.dumps({"format": 1, "sequences": entries}))
    return "short.json"


def test_improving_gains_within_its_allowance_and_records_its_way(grace, corpus):
    index = json.loads(Path(corpus, "corpus.json").read_text())
    for module in index["modules"][::3]:
        module.update(package="unseen", validation=True)
    Path(corpus, "corpus.json").write_text(json.dumps(index))
    start = ("--start-from", short_coreset())
    done = grace("train", corpus, "-o", "a.json", *TRAIN, *start, "--improve", 2, "--allowance", 2)
    assert "held-out gain" in done.stdout
    first = read_coreset(Path("a.json"))
    before, _, after = first.curve
    assert after.validation_gain == first.training.validation_gain > before.validation_gain
    assert before.cost < after.cost <= 2 and len(first.sequences) <= 3
    assert after.trials == first.training.trials and first.picker.fits(len(first.sequences))

    words = ("--start-from", "a.json", "--improve", 1, "--sequences", 5)
    grace("train", corpus, "-o", "b.json", *TRAIN, *words)
    second = read_coreset(Path("b.json"))
    assert second.earlier == [first.training] and second.curve[:3] == first.curve
    assert second.curve[3].trials == first.training.trials + second.training.trials
    assert second.curve[3].cost <= after.cost and len(second.sequences) == 5
    shown = grace("coreset", "show", "b.json").stdout
    assert shown.index("--improve 2 --effort 0.1 --allowance 2") < shown.index("--improve 1")


def test_a_stopped_improvement_leaves_a_coreset_that_its_command_gives_again(grace, corpus):
    def stop_in_round_two(task, done, total):
        if "round 2" in task:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        library.train(
            corpus,
            "a.json",
            objective="instcount",
            k=3,
            effort=0.1,
            start_from=short_coreset(),
            improve=3,
            sequences=5,
            jobs=1,
            progress=stop_in_round_two,
        )
    left = read_coreset(Path("a.json"))
    Path("a.json").unlink()
    grace(*shlex.split(left.training.command)[1:], "--jobs", 2, "--no-cache")
    assert len(left.curve) == 2 and read_coreset(Path("a.json")) == left


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"improve": 0}, "positive number of rounds"),
        ({"allowance": 5}, "needs --improve"),
        ({"improve": 1, "allowance": float("nan")}, "positive cost"),
        ({"improve": 1, "picker": True}, "one at a time"),
        ({"improve": 1, "polish": True}, "takes no --polish"),
    ],
)
def test_options_that_do_not_go_with_improving_are_refused(options, message):
    with pytest.raises(library.UsageError, match=message):
        library.train("nowhere", objective="instcount", **options)


def test_too_small_a_corpus_is_refused_at_once(grace, corpus):
    Path(corpus, "corpus.json").unlink()
    Path(corpus, "broken.ll").write_text("nonsense")
    stderr = grace("train", corpus, "-o", "a.json", "--objective", "instcount", status=2).stderr
    assert "skipping slices/broken.ll" in stderr and "too few for -k 100" in stderr
