"""The model that ranks a coreset's sequences for a module."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from support import CASES, EXAMPLE, front_end, write_coreset

from grace.core.features import NAMES
from grace.coreset import shipped
from grace.coreset.picker import Picker, traits
from grace.training.picking import Sample, learn_picker

PROMOTE = ["sroa", "early-cse<memssa>", "simplifycfg", "instcombine", "gvn", "simplifycfg"]
HOIST = ["default<Oz>", "gvn-hoist", "simplifycfg<hoist-common-insts;sink-common-insts>"]


def features(**counts):
    return [({"TotalInsts": 100} | counts).get(name, 0) for name in NAMES]


def sample(seed, gains_of):
    rng = random.Random(seed)
    loads = [rng.choice((1, 60)) + rng.randrange(9) for _ in range(120)]
    gains = np.array([gains_of(count > 30, rng) for count in loads], dtype=float).T
    return Sample([features(NumLoadInst=count) for count in loads], gains)


def test_traits_are_shares_of_the_length():
    assert traits(features(NumLoadInst=25))[NAMES.index("NumLoadInst")] == 0.5


def test_a_picker_takes_what_suits_like_modules_and_what_adds_to_that():
    def gains_of(has_loads, rng):
        twins, other = rng.choice([(9, 0), (9, 0), (0, 7)])
        return [1, np.nan, twins, twins, other] if has_loads else [1, 8, -5, -5, 0]

    picker, added = learn_picker(sample(0, gains_of), sample(1, gains_of), [1] * 5)
    assert picker.leads and np.mean(added) > 1
    assert picker.pick(features(NumLoadInst=64), 2, 5) == [2, 4]
    assert picker.pick(features(NumLoadInst=3), 9, 5) == [1, 0, 2, 3, 4]
    assert picker.pick(features(NumLoadInst=64), 1, 2) == [0]


def test_a_picker_that_knows_nothing_does_not_lead():
    def gains_of(has_loads, rng):
        return [rng.random() for _ in range(8)]

    assert not learn_picker(sample(0, gains_of), sample(1, gains_of), [1] * 8)[0].leads


@pytest.mark.parametrize(("prices", "first"), [([2, 1], 1), ([1.1, 1], 0), ([], 0)])
def test_a_picker_weighs_a_gain_against_its_price(prices, first):
    samples = [sample(seed, lambda *_: [5, 4]) for seed in (0, 1)]
    picker, _ = learn_picker(*samples, prices)
    assert picker.fits(2) and picker.pick(features(), 1, 2) == [first]


@pytest.mark.parametrize("prices", [[1], [1, 1, 1], [1, 0], [1, -1]])
def test_a_picker_needs_a_positive_price_for_each_sequence(prices):
    picker = Picker(means=[0], deviations=[1], places=[b"a"], gains=[b"ab"], prices=prices)
    assert not picker.fits(3)


def test_a_picker_is_trained_stored_and_followed(grace, llvm):
    Path("modules").mkdir()
    for source in (EXAMPLE, CASES / "printer.c"):
        front_end(llvm, source, Path("modules", f"{source.stem}.bc"))
    start = write_coreset(Path("start.json"), ["dce"], ["adce"], PROMOTE, HOIST)
    counting = ("--objective", "instcount")
    grace("train", "modules", "-o", "mine.json", "--picker", "--start-from", start, *counting)
    assert "--picker --start-from start.json" in grace("coreset", "show", "mine.json").stdout
    dce, _, promote, hoist = shipped.find("mine.json").picker.prices
    assert dce < promote < hoist

    def tuned(*words, status=0):
        return grace(
            "tune", EXAMPLE, "--refine", "none", "--json", *counting, *words, status=status
        )

    [picked] = tuned("--coreset", "mine.json", "--pick", 2).records
    [whole] = tuned("--coreset", "mine.json").records
    assert (picked["evaluations"], whole["evaluations"]) == (2, 4)
    assert picked["tuned"] == whole["tuned"] < whole["baseline"]
    unpicked = tuned("--coreset", start, "--pick", 1)
    assert unpicked.records[0]["fell_back"] and "no picker" in unpicked.stderr

    coreset = json.loads(Path("mine.json").read_text())
    del coreset["sequences"][0]
    Path("mine.json").write_text(json.dumps(coreset))
    assert "picker does not fit" in tuned("--coreset", "mine.json", status=2).stderr


@pytest.mark.parametrize(
    "name", ["instcount", "size-x86-64", "size-thumb", "size-thumb1", "size-riscv", "size-wasm"]
)
def test_a_shipped_picker_records_its_training(name):
    run = shipped.find(name).picker_training
    assert run.command.startswith("grace train ") and run.trials
    assert not {*run.corpus.held_out} & {*run.corpus.packages}
