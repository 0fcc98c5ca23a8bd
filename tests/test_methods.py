"""Each method on a planted problem, where it must beat chance. Only search logic is at stake."""

import random
import statistics
from types import SimpleNamespace

import msgspec
import pytest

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
    """Each good pass saves 5 once, each bad one costs 5, and a third copy of one pass crashes."""

    def measure(self, trials):
        return [self.outcome(trial.genes) for trial in trials]

    def outcome(self, genes):
        if genes.count(FATAL) > 2:
            return Crashed("planted")
        cost = 100 - 5 * len({*genes} & {*GOOD}) + 5 * len({*genes} & {*BAD})
        cost -= 4 * (catalogue.OZ[0] in genes)
        return Measured(cost, features=features(cost))


def features(cost=100):
    return tuple(cost if n == 51 else n for n in range(56))


def program(number):
    return type("Program", (), {"facts": SimpleNamespace(triple=""), "number": number})()


def best_cost(name, encoding, model, seed):
    tally = Tally(LIMIT)
    counted = TalliedEvaluator(Planted(), tally, frozenset(GENES))
    problem = Problem(
        program(0), "instcount", GENES, catalogue.OZ, 96, seed, counted, counted, features
    )
    registry.find(name)(encoding, model).search(problem)
    assert tally.evaluations <= LIMIT
    return min(tally.costs.values())


def chance(encoding):
    return statistics.fmean(best_cost("rio", encoding, None, seed) for seed in range(20))


@pytest.mark.parametrize("encoding", ["mask", "ordered"])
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
    method = registry.find(name)
    board = scoreboard(Planted(), [program(n) for n in range(16)])
    learnt = method.learn(
        Lessons(board, Planted(), [features()] * 16, GENES, catalogue.OZ, effort, 0)
    )
    model = msgspec.json.decode(msgspec.json.encode(learnt), type=method.model_type)
    for encoding in method.encodings:
        costs = [best_cost(name, encoding, model, seed) for seed in range(5)]
        assert statistics.fmean(costs) < chance(encoding or "ordered")


def test_the_limit_and_the_genes_are_enforced():
    tally = Tally(2)
    counted = TalliedEvaluator(Planted(), tally, frozenset(GENES))
    outcomes = counted.measure([Trial(program(0), (gene,)) for gene in GOOD[:3]])
    assert [type(outcome).__name__ for outcome in outcomes] == ["Measured", "Measured", "Skipped"]
    with pytest.raises(ValueError, match="strip"):
        TalliedEvaluator(Planted(), Tally(1), frozenset(GENES)).measure(
            [Trial(program(0), ("strip",))]
        )
