"""Each method on a planted problem, where it must beat chance. Only search logic is at stake."""

import random
import statistics
from types import SimpleNamespace

import msgspec
import pytest
from support import thorough

from grace.bench import registry
from grace.bench.method import Lessons, Problem, TalliedEvaluator, Tally
from grace.core import catalogue
from grace.core.outcome import Crashed, Measured
from grace.core.trial import Trial
from grace.training.trainer import scoreboard

PASSES = [g for g in catalogue.usable(None, 18, "stable") if g.isalpha()][:24]
GENES = (*PASSES, *catalogue.OZ)
GOOD, BAD, FATAL = PASSES[0:24:3], PASSES[1:24:3], PASSES[2]
LIMIT = 60


class Planted:
    """Each good pass saves 5 once, each bad one costs 5, and a third copy of one pass crashes.

    A contrary program has other features, and on it the good and the bad passes trade places.
    """

    def measure(self, trials):
        return [self.outcome(trial.genes, trial.program.is_contrary) for trial in trials]

    def outcome(self, genes, is_contrary=False):
        if genes.count(FATAL) > 2:
            return Crashed("planted")
        good, bad = (BAD, GOOD) if is_contrary else (GOOD, BAD)
        cost = 100 - 5 * len({*genes} & {*good}) + 5 * len({*genes} & {*bad})
        cost -= 4 * (catalogue.OZ[0] in genes)
        return Measured(cost, features=features(cost, is_contrary))


def features(cost=100, is_contrary=False):
    return tuple(cost if n == 51 else 90 * (n % 2 == is_contrary) for n in range(56))


def program(is_contrary=False):
    return type("Program", (), {"facts": SimpleNamespace(triple=""), "is_contrary": is_contrary})()


def costs_found(name, encoding, model, seed, limit=LIMIT, *, is_contrary=False):
    tally = Tally(limit)
    counted = TalliedEvaluator(Planted(), tally, frozenset(GENES))
    facts = (program(is_contrary), "instcount", GENES, catalogue.OZ, 96, seed)
    problem = Problem(*facts, counted, counted, lambda: features(100, is_contrary))
    registry.find(name)(encoding, model).search(problem)
    assert tally.evaluations <= limit
    return tally.costs


def best_cost(*arguments, **options):
    return min(costs_found(*arguments, **options).values())


def learnt(name, effort, contrary):
    """The model, as it is read back from its file."""
    method = registry.find(name)
    board = scoreboard(Planted(), [program(is_contrary) for is_contrary in contrary])
    rows = [features(100, is_contrary) for is_contrary in contrary]
    model = method.learn(Lessons(board, Planted(), rows, GENES, catalogue.OZ, effort, 0))
    return msgspec.json.decode(msgspec.json.encode(model), type=method.model_type)


def chance(encoding):
    return statistics.fmean(best_cost("rio", encoding, None, seed) for seed in range(20))


@pytest.mark.parametrize("encoding", [thorough("mask"), "ordered"])
@pytest.mark.parametrize("name", ["ga", "tpe", "opentuner", "boca", "comptuner"])
def test_a_searcher_beats_random_search(name, encoding):
    costs = [
        best_cost(name, encoding, None, seed)
        for seed in range(2 if name in ("boca", "comptuner") else 4)
    ]
    assert statistics.fmean(costs) < chance(encoding)


@pytest.mark.parametrize("encoding", ["mask", "ordered"])
def test_random_search_beats_one_random_guess(encoding):
    rng = random.Random(0)
    guesses = (Planted().outcome(tuple(rng.sample(GENES, 12))).cost for _ in range(50))
    assert chance(encoding) < statistics.fmean(guesses) - 10


@pytest.mark.parametrize(
    ("name", "effort"),
    [("pdcat", 0.1), ("autophase", 0.002), ("coreset-nvp", 0.02), ("cfsat", 0.001)],
)
def test_a_learned_method_beats_random_search(name, effort):
    model = learnt(name, effort, [False] * 16)
    for encoding in registry.find(name).encodings:
        costs = [best_cost(name, encoding, model, seed) for seed in range(5)]
        assert statistics.fmean(costs) < chance(encoding or "ordered")


@pytest.mark.parametrize(
    ("name", "effort", "limit"), [("coreset-nvp", 0.02, 1), ("cfsat", 0.001, 4)]
)
def test_a_predictor_tells_programs_apart_by_their_features(name, effort, limit):
    """What saves on one kind of program costs on the other, so one guess cannot serve both."""
    model = learnt(name, effort, [False, True] * 8)
    for is_contrary in (False, True):
        assert best_cost(name, "", model, 0, limit, is_contrary=is_contrary) <= 90


def test_a_policy_acts_on_the_features():
    model = learnt("autophase", 0.0003, [False, True] * 8)
    one, other = (costs_found("autophase", "", model, 0, 45, is_contrary=c) for c in (False, True))
    assert one.keys() != other.keys()


def test_the_limit_and_the_genes_are_enforced():
    tally = Tally(2)
    counted = TalliedEvaluator(Planted(), tally, frozenset(GENES))
    outcomes = counted.measure([Trial(program(), (gene,)) for gene in GOOD[:3]])
    assert [type(outcome).__name__ for outcome in outcomes] == ["Measured", "Measured", "Skipped"]
    with pytest.raises(ValueError, match="strip"):
        TalliedEvaluator(Planted(), Tally(1), frozenset(GENES)).measure(
            [Trial(program(), ("strip",))]
        )
