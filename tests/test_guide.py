"""The guide: how it is learned, and how the stages are paced by it."""

import json
import math
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, run

from grace import objectives, stages, tune
from grace.core import catalogue
from grace.core.yields import Curve, allot
from grace.coreset import shipped
from grace.driver.pacing import expected
from grace.stages.inlining import DecideInlining
from grace.stages.preparing import for_a_link, guide_for
from grace.stages.strategy import Strategy
from grace.stages.tails import ClimbByFunction

RAISED = "-inline-threshold=45"
CURVES = st.builds(Curve, st.floats(1, 100), st.floats(0.5, 30), st.just(math.inf), st.just(0))


@given(st.lists(CURVES, min_size=2, max_size=5), st.floats(1, 300), st.floats(0, 1))
def test_no_other_sharing_of_the_effort_saves_more(curves, effort, moved):
    def saving(shares):
        return sum(curve.saving(share) for curve, share in zip(curves, shares, strict=True))

    first, second, *rest = shares = allot(curves, effort)
    assert sum(shares) == pytest.approx(effort, rel=1e-3)
    assert saving([first * (1 - moved), second + first * moved, *rest]) <= saving(shares) + 1e-3


def test_an_overhead_is_paid_only_where_it_is_repaid():
    curves = [Curve(10, 1), Curve(10, 1, overhead=4), Curve(100, 1, most=1)]
    assert allot(curves, 4) == pytest.approx([3, 0, 1], abs=0.01)
    assert allot(curves, 45) == pytest.approx([20, 24, 1], abs=0.01)


def test_a_stage_is_kept_if_the_others_would_make_less_of_its_overhead():
    slow, steep = Curve(6, 1.5), Curve(4, 0.25, overhead=2.5)
    first, second = allot([slow, steep], 5)
    assert slow.saving(first) + steep.saving(second - steep.overhead) > 1.2 * slow.saving(5)
    assert allot([steep, steep], 2) == [0, 0]


def test_no_more_is_expected_of_a_module_for_holding_more_data():
    strategy = SimpleNamespace(guide=shipped.find("size-thumb").guide)
    small, usual, with_data, with_more = (
        expected(strategy, ClimbByFunction, size, 1000).saving(10)
        for size in (1000, 2000, 100_000, 900_000)
    )
    assert 2 * small == pytest.approx(usual) and usual < with_data == with_more < 4 * usual


def test_every_size_coreset_has_a_trained_guide():
    kinds = {kind.__name__ for kind in stages.chosen_by(stages.REFINEMENTS)}
    for name in (name for name in shipped.names() if name.startswith("size")):
        guide = shipped.find(name).guide
        assert " --guide " in guide.training.command and guide.training.validation_gain > 0
        assert {"DecideInlining", "ClimbByFunction"} < guide.yields.keys() <= kinds


def test_a_stage_that_the_guide_expects_nothing_of_gets_no_time(grace):
    idle = {"percent": 0, "knee": 1}
    guide = {"yields": {"DecideInlining": idle}, "tails": [{"genes": ["attribute<frame-pointer>"]}]}
    coreset = {"format": 1, "sequences": [{"genes": ["default<Oz>"]}], "guide": guide}
    Path("c.json").write_text(json.dumps(coreset))
    words = ("--coreset", "c.json", "--refine", "inlining,functions", "--budget", "6", "--json")
    done = grace("tune", EXAMPLE, *words, "--verbose")
    assert "after DecideInlining" not in done.stderr and "after ClimbByFunction" in done.stderr
    assert "attribute<frame-pointer>" in str(done.records[0]["replay"])


def test_a_stage_that_overruns_the_budget_still_ships_what_it_found(monkeypatch):
    def climb_once_and_stall(stage, *arguments):
        climb(stage, *arguments)
        time.sleep(max(0, end - time.monotonic()))

    guide = {"yields": {}, "tails": [{"genes": ["attribute<frame-pointer>"]}]}
    coreset = {"format": 1, "sequences": [{"genes": ["default<Oz>"]}], "guide": guide}
    Path("c.json").write_text(json.dumps(coreset))
    climb, end = ClimbByFunction._climb, time.monotonic() + 6.5
    monkeypatch.setattr(ClimbByFunction, "_climb", climb_once_and_stall)
    [record] = tune(EXAMPLE, coreset="c.json", refine="functions", budget=6)
    assert record.tuned < 0.95 * record.baseline


def test_a_stage_that_promises_and_then_stalls_leaves_time_to_the_next(monkeypatch):
    def stall(stage, *_):
        while not stage.ledger._stop.reached():
            stage.ledger.effort.spent += 1
            time.sleep(0.1)

    for method in ("run", "conclude"):
        monkeypatch.setattr(DecideInlining, method, stall)
    monkeypatch.setattr(DecideInlining, "_saved", 10**6)
    guide = {"yields": {}, "tails": [{"genes": ["attribute<frame-pointer>"]}]}
    coreset = {"format": 1, "sequences": [{"genes": ["default<Oz>"]}], "guide": guide}
    Path("c.json").write_text(json.dumps(coreset))
    [record] = tune(EXAMPLE, coreset="c.json", refine="inlining,functions", budget=30)
    assert "attribute<frame-pointer>" in str(record.replay)


def test_a_guide_is_learned_on_a_merged_program(llvm, grace, small_coreset):
    Path("sources").mkdir()
    Path("sources/a.c").write_text(
        "int sum(const int *, int); int top(int *a) { return sum(a, a[0]) + sum(a + 1, 3); }"
    )
    Path("sources/b.c").write_text(
        "int sum(const int *a, int n) { int s = 1; while (n--) s = s * 3 + a[n]; return s; }"
    )
    Path("packages.json").write_text('[{"name": "p", "registry": "folder", "file": "sources"}]')
    grace("corpus", "build", "packages.json", "-o", "units", "--kinds", "Oz-merged")
    text = run(llvm.tool("opt"), "-S", "units/p/Oz-merged/p.bc")
    assert "define internal i32 @sum" in text and "define dso_local i32 @top" in text

    shutil.copy(small_coreset, "start.json")
    words = ("--objective", "size", "--guide", "2", "--start-from", "start.json", "-o", "c.json")
    [learned] = grace("train", "units", *words, "--json").records
    guide = learned["guide"]
    assert learned["sequences"] == json.loads(Path("start.json").read_text())["sequences"]
    assert guide["tails"][0]["added"] > 0 and guide["yields"]["ClimbByFunction"]["percent"] > 0
    assert "Options, best first" in grace("coreset", "show", "c.json").stdout

    words = ("--objective", "size", "--link-guide", "--start-from", "c.json", "-o", "d.json")
    [linking] = grace("train", "units", *words, "--json").records
    assert linking["guide"] == guide and " --link-guide " in str(linking["link_guide"]["training"])
    assert linking["link_guide"]["yields"]["ClimbByFunction"]["percent"] > 0
    coreset = shipped.find("d.json")
    for is_link, schedule in ((False, coreset.guide), (True, coreset.link_guide)):
        followed = guide_for(coreset, shipped.find("size-thumb"), is_whole_program=is_link)
        assert (followed.tails, followed.yields) == (coreset.guide.tails, schedule.yields)


@pytest.mark.parametrize(
    ("refine", "opening"),
    [
        ("inlining,options", ["default<Oz> lto<Oz>", "sroa lto<Oz>", "sroa"]),
        ("options", ["default<Oz> lto<Oz>", f"{RAISED} sroa lto<Oz>", f"{RAISED} sroa"]),
    ],
)
def test_a_link_opens_without_the_options_that_a_stage_decides(refine, opening):
    standard = ("default<Oz>", "lto<Oz>")
    strategy = Strategy(
        objective=objectives.find("size"),
        major=18,
        coreset=for_a_link([(RAISED, "sroa", "-disable-lsr=true")], standard, standard[1:]),
        allowed=catalogue.usable("size", 18, "stable", whole_program=True),
        standard=standard,
        refinements=frozenset(refine.split(",")),
        sizes_parts=True,
        is_whole_program=True,
    )
    assert list(map(" ".join, strategy.opening)) == opening
    assert strategy.quickened(1).opening == [(*standard, "-disable-lsr=true")]
