"""What each part of the method brings, on the held-out packages of a corpus.

    python benchmarks/ablation.py CORPUS_DIR WORK_DIR [--parts PART,PART]

`additions` leaves out each addition to the paper's method, and `paper` each of its own parts.
`default` changes the same parts with the additions in place. A killed run resumes.
`clusters` scores each embedding's clusters, `k` trains by the paper's method with racing, and
`refinements` tries each after the shipped coreset.
"Cost" is the time of the passes that the coreset runs, shared prefixes counted once, in runs of
default<Oz>. "By response" says how well the clusters separate programs that respond differently to
the standard levels.
"""

import argparse
import functools
import json
import os
import statistics
from pathlib import Path

import journal
import numpy as np
from measuring import mean_and_error, print_header, print_row
from sklearn.metrics import silhouette_score
from splits import held_out_board, split

import grace
from grace import config, objectives
from grace.core import catalogue
from grace.core.progress import silent
from grace.corpus.index import read_index
from grace.engine.opening import open_engine
from grace.evaluators.workers import WorkerEvaluator
from grace.toolchain import discovery
from grace.training import trainer
from grace.training.embedding import Atlas, cluster_programs, embedding_of, response_vectors
from grace.training.plan import ADDITIONS, EMBEDDINGS, PRIORS, TrainingPlan
from grace.training.selection import coreset_cost

COMMON = {"objective": "instcount", "llvm": 18}
SCORED = 64
FIGURES = ("Gain", "Gain of the first 3", "Cost", "Median length", "Training trials")


def held_out_gain(corpus: Path, **settings) -> float:
    held_out = [corpus / m.path for m in read_index(corpus).modules if m.validation]
    return 100 * statistics.fmean(r.gain for r in grace.tune(held_out, **{**COMMON, **settings}))


def trained_figures(options: argparse.Namespace, case: journal.Case) -> dict:
    settings = {**json.loads(case[0]), "work_dir": options.work_dir, "jobs": 1}
    coreset = grace.train(options.corpus, **settings)
    sequences = coreset.bare_sequences
    with open_engine(config.load({"jobs": 1}), discovery.select("18"), options.work_dir) as engine:
        board = held_out_board(engine, options.corpus, "instcount")
        head_gain = statistics.fmean(trainer.best_gains(board, sequences[:3]))
    figures = (
        coreset.training.validation_gain,
        head_gain,
        coreset_cost(sequences, 0),
        statistics.median_low(map(len, sequences)),
        coreset.training.trials,
    )
    return dict(zip(FIGURES, figures, strict=True))


def compare(variants: dict[str, dict], options: argparse.Namespace) -> None:
    """Each variant is held against the first, seed by seed."""
    common = {"k": options.k, "effort": options.effort, **COMMON}
    cases = {
        (name, seed): (json.dumps({**common, **variant, "seed": seed}, sort_keys=True),)
        for seed in range(options.seeds)
        for name, variant in variants.items()
    }
    train = functools.partial(trained_figures, options)
    noted = options.work_dir / "ablation.jsonl"
    found = dict(journal.results(train, list(cases.values()), noted, os.cpu_count()))
    print_header("Method", "Gain", "Over the first row", "Standard error", *FIGURES[1:])
    first = None
    for name in variants:
        runs = (found[cases[name, seed]].values() for seed in range(options.seeds))
        gains, *others = zip(*runs, strict=True)
        first = first or gains
        leads = [gain - other for gain, other in zip(gains, first, strict=True)]
        lead = mean_and_error(leads) if len(leads) > 1 else (leads[0], "")
        print_row(name, statistics.fmean(gains), *lead, *map(statistics.fmean, others))


def parts_changed(method: dict) -> dict[str, dict]:
    """The method with each embedding, and then without each of the paper's priors."""
    swapped = {f"clustered by {kind}": {"embedding": kind} for kind in EMBEDDINGS[1:]}
    left_out = {f"without {name}": {"without": [name]} for name in sorted(PRIORS)}
    changes = {"as it is": {}, **swapped, **left_out}
    return {name: method | change for name, change in changes.items()}


def cluster_counts(options: argparse.Namespace) -> None:
    """Stops short of `grace train`, which would go on to score every sequence on every module."""
    print_header("k", "Distinct sequences", "Gain", "Cost")
    toolchain = discovery.select("18")
    with open_engine(config.load({}), toolchain, options.work_dir) as engine:
        evaluator = WorkerEvaluator(engine, "instcount")
        board = trainer.scoreboard(evaluator, split(engine, options.corpus, validation=False))
        held_out = split(engine, options.corpus, validation=True)
        unseen = trainer.scoreboard(evaluator, held_out[:: -(-len(held_out) // SCORED)])
        genes = catalogue.usable(None, 18, "stable")
        for k in map(int, options.ks.split(",")):
            plan = TrainingPlan(
                genes=genes,
                objective=objectives.find("instcount"),
                k=k,
                effort=options.effort,
                additions=frozenset({"racing"}),
                threads=engine.slots,
            )
            atlas = Atlas(board.programs, engine.features, evaluator, plan)
            found = list(trainer.breed(board, atlas, plan, silent).found)
            gain = statistics.fmean(trainer.best_gains(unseen, found))
            print_row(str(k), len(found), gain, coreset_cost(found, 0))


def clustering(corpus: Path, k: int) -> None:
    with open_engine(config.load({}), discovery.select("18")) as engine:
        programs = split(engine, corpus, validation=False)
        features = np.array(engine.features(programs), dtype=np.float64)
        responses = response_vectors(WorkerEvaluator(engine, "instcount"), programs)
    print_header("Clustered by", "Silhouette in its own space", "Silhouette by response")
    for kind in EMBEDDINGS:
        labels = np.zeros(len(programs), dtype=int)
        embeddings = embedding_of(kind, features, responses, 0)
        for label, cluster in enumerate(cluster_programs(embeddings, k, 0, 0)):
            labels[cluster.members] = label
        print_row(
            kind,
            float(silhouette_score(embeddings, labels)),
            float(silhouette_score(responses, labels, metric="cosine")),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--effort", type=float, default=0.15)
    parser.add_argument("--parts", default="additions,clusters,paper,default,k,refinements")
    parser.add_argument("--seeds", type=int, default=1, help="training runs to average in a row")
    parser.add_argument("--ks", default="10,30,100,300,1000", help="each needs as many modules")
    options = parser.parse_args()
    options.work_dir.mkdir(parents=True, exist_ok=True)
    parts, paper = options.parts.split(","), {"method": "paper"}
    if "additions" in parts:
        variants = {"all additions": {}, "the paper's method": paper}
        compare(variants | {f"without {n}": {"without": [n]} for n in sorted(ADDITIONS)}, options)
    if "clusters" in parts:
        clustering(options.corpus, options.k)
    if "paper" in parts:
        compare(parts_changed(paper), options)
    if "default" in parts:
        compare(parts_changed({}), options)
    if "k" in parts:
        cluster_counts(options)
    if "refinements" in parts:
        print_header("After the shipped coreset's first 10", "Gain")
        for name in ("none", *config.REFINEMENTS, "all"):
            print_row(name, held_out_gain(options.corpus, top=10, refine=name))


if __name__ == "__main__":
    main()
