"""Search logic, on planted problems."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from support import thorough

from grace import objectives
from grace.core import catalogue
from grace.core.outcome import Crashed, FunctionCost, Measured
from grace.core.progress import silent
from grace.core.queries import Facts, TableSaving
from grace.core.recipe import Recipe
from grace.core.trial import Program, Source
from grace.driver.schedule import Budget, run_stages
from grace.project.bisection import admit
from grace.search import stacking
from grace.search.genetic import Breeder
from grace.search.racing import race
from grace.stages import REFINEMENTS, functions
from grace.stages.ledger import Ledger
from grace.stages.strategy import Strategy
from grace.training import embedding, selection, trainer
from grace.training.improving import Improver
from grace.training.openings import with_opened
from grace.training.plan import TrainingPlan
from grace.training.portfolio import Portfolio, extend_greedily
from grace.training.pruning import prune
from grace.training.scoreboard import Summary
from grace.training.synergy import synergies

GENES = ("sroa", "gvn", "dce", "adce", "sccp", "dse", "sink", "bdce")
INSTCOUNT = objectives.find("instcount")


def program(name):
    return Program(Source(name, name.encode()), Facts("", 200, 1, 0, False))


class Planted:
    """A program named after two genes loses 10 with the second, and 30 if the first precedes it."""

    def measure(self, trials):
        return [self._outcome(t.program.source.name.split()[:2], t.genes) for t in trials]

    def _outcome(self, wanted, genes):
        if genes[:1] and genes[0].startswith("default<"):
            return Measured(95 + GENES.index(wanted[0]) * (genes[0] == "default<O1>") * 5)
        if "bdce" in genes:
            return Crashed("planted")
        first, second = wanted
        if second not in genes:
            return Measured(110)
        in_order = first in genes and second in genes[genes.index(first) :]
        return Measured(80 if in_order else 100)


def board_of(*names):
    return trainer.scoreboard(Planted(), [program(name) for name in names])


def test_the_weighted_score_is_the_papers():
    summary = Summary.of(np.array([10.0, 10.0, -2.0, -2.0]))
    assert summary == (4, 6, 50)
    assert summary.score == pytest.approx(0.75 * 4 - 0.10 * 6 - 0.15 * 50)


def test_a_failure_is_a_program_made_worse_and_never_a_gain():
    assert Summary.of(np.array([4.0, np.nan])) == (4, 0, 50)
    assert trainer.best_gains(board_of("sroa gvn"), [("sroa", "gvn", "bdce")]) == [0]


def test_synergy_finds_the_planted_pair_in_its_order():
    assert synergies(board_of("sroa gvn"), 0, GENES, GENES) == [("sroa", "gvn")]


@given(st.lists(st.sampled_from(GENES), max_size=9).map(tuple), st.integers(0, 999))
def test_children_are_new_bounded_and_drawn_from_the_pool(parent, seed):
    seen = {parent}
    children = Breeder([("licm",)], max_length=9).brood([parent], 10, seen, random.Random(seed))
    assert parent not in children and len(set(children)) == len(children)
    assert all(0 < len(child) <= 9 and set(child) <= {*parent, "licm"} for child in children)


def test_racing_finds_the_best_with_far_fewer_trials():
    asked = set()

    def fitness(sequences, programs):
        asked.update((s, p) for s in sequences for p in programs)
        return [
            len(s) + np.mean([random.Random(f"{s}{p}").random() for p in programs])
            for s in sequences
        ]

    entrants = [("dce",) * n for n in range(1, 55)]
    assert race([], entrants, range(243), fitness, keep=1, first_round=9) == [entrants[-1]]
    assert len(asked) < 54 * 243 / 8


def test_pruning_keeps_one_of_two_passes_that_cover_for_each_other():
    board = board_of("sroa gvn")
    pruned = prune(("dce", "sroa", "sroa", "sink", "gvn", "dse"), [0], board.weighted_scores)
    assert pruned == ("sroa", "gvn")


def test_ordering_prefers_what_the_head_misses():
    board = board_of("sroa gvn 1", "sroa gvn 2", "dce dse")
    twin, best, other = ("sroa", "gvn", "sccp"), ("sroa", "gvn"), ("dce", "dse")
    found = dict.fromkeys([twin, other, best], ())
    assert extend_greedily(
        Portfolio(3, TrainingPlan(genes=GENES, objective=INSTCOUNT)), board, found, 2
    ) == [best, other]


def test_edits_that_do_not_overlap_stack():
    parent = ("sroa", "gvn", "dce", "sink")
    children = [("dse", *parent), ("sccp", *parent), ("sroa", "gvn", "sink")]
    assert stacking.stacked(parent, children) == [("dse", "sroa", "gvn", "sink")]


def test_nt_xent_by_its_formula():
    rows = np.array([[1.0, 0], [0, 1], [2, 0], [0, 3]])
    assert embedding.nt_xent(rows, tau=0.5) == pytest.approx(-np.log(np.e**2 / (np.e**2 + 2)))


def test_clusters_follow_the_response_where_raw_features_do_not():
    rng = np.random.default_rng(0)
    features = rng.uniform(20, 100, (1000, 56))
    features[:, 51] = 100
    responses = np.column_stack([features[:, :2], np.full((1000, 3), 30)])

    def spread(groups):
        return np.mean([responses[members].var(axis=0).sum() for members in groups])

    embeddings = embedding.embedding_of("learned", features, responses, seed=0)
    learnt = embedding.cluster_programs(embeddings, 8, seed=0, neighbours=0)
    raw = KMeans(8, random_state=0).fit_predict(features)
    assert spread([c.members for c in learnt]) < 0.7 * spread([raw == n for n in range(8)])


def atlas_of(board, features, plan):
    return embedding.Atlas(board.programs, lambda _: features, Planted(), plan)


@pytest.mark.parametrize("method", [{}, thorough({"polish": True}), {"additions": frozenset()}])
def test_training_solves_every_planted_kind_whatever_the_threads(method):
    kinds = ["sroa gvn", "dce dse", "sink adce"]
    board = lambda: board_of(*(f"{kind} {n}" for kind in kinds for n in range(8)))  # noqa: E731
    features = [[100 if i in (n // 8, 51) else 1 for i in range(56)] for n in range(24)]

    def train(threads):
        plan = TrainingPlan(genes=GENES, objective=INSTCOUNT, k=3, threads=threads, **method)
        return trainer.train_sequences(board(), atlas_of(board(), features, plan), plan, silent)

    entries = train(1)
    assert trainer.best_gains(board(), [entry.genes for entry in entries]) == [100 * 15 / 95] * 24
    assert entries == train(3)


@pytest.mark.parametrize("sequences", [5, 40])
def test_specialists_fill_a_coreset_from_clusters_and_start_with_what_it_misses(sequences):
    names = [f"{kind} {n}" for kind in ("sroa gvn", "dce dse") for n in range(12)]
    features = [[100 if i in (n // 12, 51) else 1 for i in range(56)] for n in range(24)]
    head = [("sroa", "gvn"), ("dse",)]

    def fill(threads):
        settings = {"k": 2, "sequences": sequences, "embedding": "features", "threads": threads}
        plan = TrainingPlan(genes=GENES, objective=INSTCOUNT, **settings)
        board = board_of(*names)
        return trainer.specialists(board, atlas_of(board, features, plan), head, plan, silent)

    entries = fill(1)
    assert len({*head, *(entry.genes for entry in entries)}) == sequences
    assert {entry.cluster for entry in entries} == {2, 3}
    assert trainer.best_gains(board_of("dce dse"), [entries[0].genes]) == [100 * 15 / 95]
    assert entries[0].avg == pytest.approx(100 * 15 / 95, abs=0.001)
    assert entries == fill(3)


@pytest.mark.parametrize("head", [[], [()]])
def test_specialists_fill_a_coreset_whose_head_has_no_gene(head):
    plan = TrainingPlan(genes=GENES, objective=INSTCOUNT, k=1, sequences=3, embedding="random")
    board = board_of(*(f"sroa gvn {n}" for n in range(4)))
    entries = trainer.specialists(board, atlas_of(board, [[1] * 56] * 4, plan), head, plan, silent)
    assert len({*head, *(entry.genes for entry in entries)}) == 3


def test_programs_are_embedded_once_however_often_they_are_clustered():
    asked = []
    plan = TrainingPlan(genes=GENES, objective=INSTCOUNT, embedding="random")
    programs = board_of(*(f"sroa gvn {n}" for n in range(6))).programs
    atlas = embedding.Atlas(programs, lambda p: asked.append(p) or [[1] * 56] * 6, Planted(), plan)
    assert not asked
    assert [len(atlas.clusters(count, 0)) for count in (2, 3)] == [2, 3]
    assert asked == [programs]


def searched(refinements, coreset, evaluations=None):
    strategy = Strategy(
        objective=INSTCOUNT,
        major=18,
        coreset=coreset,
        allowed=GENES,
        standard=("dce",),
        refinements=frozenset(refinements),
    )
    ledger = Ledger(lambda stop: Planted(), program("sroa gvn"))
    run_stages(strategy, ledger, Budget(evaluations=evaluations))
    return ledger


def test_refinements_climb_from_the_coresets_winner():
    coreset = [("gvn", "sroa"), ("bdce",)]
    assert searched([], coreset).ranking() == [Recipe(("gvn", "sroa"))]
    appended = searched(["append"], coreset)
    assert (appended.ranking()[0], appended.failures) == (Recipe(("gvn", "sroa", "gvn")), 2)
    assert searched(["append", "ga"], coreset).ranking()[0] == Recipe(("sroa", "gvn"))


def test_joining_finds_what_takes_two_sequences_in_turn():
    coreset = [("gvn", "sroa"), ("dce", "gvn")]
    alone, joined = searched([], coreset), searched(["join"], coreset)
    assert joined.best() == Recipe(("gvn", "sroa") * 2)
    assert joined.costs[joined.best()] < alone.costs[alone.best()]


class PlantedTable:
    """`sccp` saves 2 and `sink` 5, but after `sink` a table of 20 can no longer be narrowed."""

    def table_saving(self, program, recipe):
        return TableSaving(20 * ("sink" not in recipe.genes))

    def measure(self, trials):
        return [Measured(self._cost(trial.recipe)) for trial in trials]

    def _cost(self, recipe):
        table = self.table_saving(None, recipe).data_bytes * recipe.narrows_tables
        costs = {"sccp": -2, "sink": -5, "bdce": 9}
        return 100 - table + sum(costs.get(gene, 0) for gene in {*recipe.genes})


@pytest.mark.parametrize("breeding", ["append", "ga"])
def test_breeding_keeps_a_table_that_saves_more_than_a_pass_would(breeding):
    strategy = Strategy(
        objective=INSTCOUNT,
        major=18,
        coreset=[("dce",), ("sccp", "bdce"), ("sink", "bdce")],
        allowed=("dce", "sccp", "sink"),
        standard=("dce",),
        refinements=frozenset({breeding, "tables"}),
        sizes_parts=True,
    )
    ledger = Ledger(lambda stop: PlantedTable(), program("table"))
    run_stages(strategy, ledger, Budget())
    assert ledger.costs[ledger.best()] == 78


def test_a_table_that_the_best_sequence_spoils_is_narrowed_after_the_standard_one():
    strategy = Strategy(
        objective=INSTCOUNT,
        major=18,
        coreset=[("sink",)],
        allowed=("dce", "sink"),
        standard=("dce",),
        refinements=frozenset({"tables"}),
        sizes_parts=True,
    )
    ledger = Ledger(lambda stop: PlantedTable(), program("table"))
    run_stages(strategy, ledger, Budget())
    assert ledger.costs[ledger.best()] == 80


@given(st.integers(1, 60), st.sets(st.sampled_from(REFINEMENTS)))
def test_the_stages_keep_to_a_limit_of_evaluations(limit, refinements):
    coreset = [(a, b) for a in GENES for b in GENES]
    ledger = searched(refinements, coreset, limit)
    assert ledger.evaluations == limit


def test_under_a_limit_the_coreset_leaves_most_evaluations_to_refinement():
    coreset = [("gvn", "sroa"), *(("dce",) * n for n in range(2, 40))]
    assert searched(["append"], coreset, 20).ranking()[0] == Recipe(("gvn", "sroa", "gvn"))


def test_a_tail_never_holds_an_interprocedural_pass():
    genes = catalogue.normal(
        ["sroa", "inline", "licm", "gvn", "-disable-lsr=true", "-enable-pre=false"]
    )
    stem = ("-enable-pre=false", "sroa", "inline", "-disable-lsr=true")
    assert functions.split(genes) == (stem, ("licm", "gvn"))


def test_the_cover_takes_the_few_tails_that_save_most():
    costs = {(): (9, 9, 9), ("a",): (5, 9, 12), ("b",): (8, 4, 9), ("c",): (9, 9, 8)}
    tables = {
        t: {f: FunctionCost(c, ()) for f, c in zip("fgh", row, strict=True)}
        for t, row in costs.items()
    }
    assert functions.cover(tables, (), most=3) == {"f": ("a",), "g": ("b",), "h": ()}


@given(st.sets(st.integers(0, 11)), st.sets(st.integers(0, 11), min_size=2, max_size=2))
def test_bisection_keeps_all_but_the_guilty(guilty, bad_together):
    def passes(choices):
        return not guilty & set(choices) and not bad_together <= set(choices)

    kept = admit(range(12), passes, lambda unit: [unit + 100] if unit % 2 else [])
    assert passes(kept)
    assert set(range(12)) - guilty - {max(bad_together)} <= set(kept)
    assert {unit + 100 for unit in guilty if unit % 2} <= set(kept)


def test_a_shared_prefix_costs_once():
    sequences = [("gvn", "sroa"), ("gvn", "dse"), ("dse",)]
    passes = catalogue.cost(["gvn", "sroa", "dse", "dse"])
    assert selection.coreset_cost(sequences, 0.5) == pytest.approx(1.5 + passes)


def test_choosing_drops_what_is_missed_least_for_its_cost():
    board = board_of(*["sroa gvn"] * 3, *["dce adce"] * 2, "sccp dse")
    first, second, rare = ("sroa", "gvn"), ("dce", "adce"), ("sccp", "dse")
    pool = [("bdce",), ("gvn", "gvn", *second), rare, second, first]
    plan = TrainingPlan(genes=GENES, objective=INSTCOUNT)
    assert selection.choose(board, pool, plan, 3, 100) == [first, second, rare]
    allowance = selection.coreset_cost([first, second], INSTCOUNT.trial_overhead)
    assert selection.choose(board, pool, plan, 3, allowance) == [first, second]
    assert selection.choose(board, pool, plan, 3, 0.01) == [first]


def test_a_round_joins_sequences_that_each_do_half_the_work():
    board = board_of(*["sroa gvn"] * 4)
    plan = TrainingPlan(genes=("dce",), objective=INSTCOUNT, k=2, effort=0.2)
    improver = Improver(board, [("sroa",), ("gvn",)], plan, 100, lambda *_: None)
    assert trainer.best_gains(board, improver.coreset) == [0] * 4
    improver.play_round(1, "")
    assert improver.coreset[0] == ("sroa", "gvn")


def test_scoring_the_start_of_an_improvement_counts_the_programs_done(monkeypatch):
    monkeypatch.setattr("grace.training.scoreboard._TRIALS_PER_CALL", 4)
    plan, reports = TrainingPlan(genes=GENES, objective=INSTCOUNT), []
    board = board_of(*["sroa gvn"] * 5)
    Improver(board, [("sroa",), ("gvn",)], plan, 100, lambda _, *count: reports.append(count))
    assert reports == [(0, 5), (2, 5), (4, 5), (5, 5)]


def test_a_round_finds_an_order_that_no_join_or_edit_leads_to():
    class Needle:
        def measure(self, trials):
            costs = {INSTCOUNT.standard: 100, ("dce", "gvn", "sroa"): 80}
            return [Measured(costs.get(trial.genes, 110)) for trial in trials]

    board = trainer.scoreboard(Needle(), [program("any")], INSTCOUNT.standard)
    plan = TrainingPlan(genes=("dce",), objective=INSTCOUNT, k=2)
    improver = Improver(board, [("sroa", "gvn", "dce")], plan, 100, lambda *_: None)
    improver.play_round(1, "")
    assert improver.coreset[0] == ("dce", "gvn", "sroa")


def test_the_genes_that_a_coreset_lacks_open_each_sequence_if_they_pay():
    board = board_of(*["sroa gvn", "sccp dse"] * 30)
    plan = TrainingPlan(genes=GENES, objective=INSTCOUNT)
    start = [("gvn",), ("dse",)]
    opened = [("sroa", "sccp", *sequence) for sequence in start]
    assert with_opened(board, start, plan) == start + opened
    apart = [("sroa", "gvn"), ("sccp", "dse")]
    assert with_opened(board, apart, plan) == apart


def test_polishing_goes_on_when_every_finalist_beats_the_parent():
    children = [("sroa",) * length for length in range(2, 14)]
    longest = stacking.step_up(("sroa",), children, [0], lambda some, _: list(map(len, some)))
    assert len(longest) >= 13


@pytest.mark.parametrize(("effort", "neighbours", "longest"), [(0.1, 36, 20), (1.21, 40, 25)])
def test_more_effort_breeds_on_more_programs_from_longer_walks(effort, neighbours, longest):
    lean = {"additions": frozenset({"racing"}), "embedding": "features"}
    plan = TrainingPlan(genes=GENES[:3], objective=INSTCOUNT, k=2, effort=effort, **lean)
    board = board_of(*(f"{kind} {n}" for kind in ("sroa gvn", "dce gvn") for n in range(66)))
    features = [[50 * (n // 66), *[1] * 55] for n in range(132)]
    [cluster, _] = trainer.breed(board, atlas_of(board, features, plan), plan, silent).clusters
    assert len(cluster.neighbours) == neighbours
    assert max(plan.walk_length(random.Random(seed)) for seed in range(300)) == longest
