"""Learns a guide: the tails, the order of the options, and what each stage yields."""

import itertools
import math
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from grace import stages
from grace.core.catalogue import Genes
from grace.core.trial import NEVER, Stop
from grace.core.yields import Yield
from grace.coreset.format import Guide
from grace.stages.partial import PartialStage
from grace.stages.stage import Stage
from grace.training.tails import IDEAS, learn_tails
from grace.training.workshop import Subject, Workshop

_OPTION_MODULES, _YIELD_MODULES = 120, 64
_HEAD = 4
_EFFORT = 32  # trials for each stage
_READINGS = (1, 2, 4, 8, 16, 32)
_KNEES = tuple(2 ** (n / 2) for n in range(-4, 13))
_FADINGS = tuple(n / 10 for n in range(7))
# A few modules halve, and a mean that they rule would mislead on all the others.
_MOST_PERCENT = 15
_GO_ON, _END = Stop(1e18), Stop(0)


def learn_guide(shop: Workshop, tails: int) -> Guide:
    """Each part is learned with those before it in force."""
    ideas = Guide(tails=[*shop.strategy.guide.tails, *IDEAS])
    learned = learn_tails(shop.following(ideas), tails)
    options = _rank_options(shop)
    yields = _learn_yields(shop.following(Guide(tails=learned, options=options)))
    return Guide(tails=learned, options=options, yields=yields)


def learn_link_guide(shop: Workshop) -> Guide:
    """A function takes the same tails in a whole program as in a unit, so it has none."""
    options = _rank_options(shop)
    guide = Guide(tails=shop.strategy.guide.tails, options=options)
    return Guide(options=options, yields=_learn_yields(shop.following(guide)))


def _rank_options(shop: Workshop) -> Genes:
    """By the percent that each saves where it saves any, since a search drops it elsewhere."""

    def gains(subject: Subject) -> dict[str, float]:
        ledger, size = subject.ledger, subject.size
        start = ledger.best_stem()
        tried = {o: start.with_genes((*start.genes, o)) for o in subject.strategy.codegen_options}
        ledger.measure(tried.values())
        return {o: max(0, 1 - ledger.costs.get(recipe, size) / size) for o, recipe in tried.items()}

    totals = Counter[str]()
    for found in shop.each(gains, shop.sample("options", _OPTION_MODULES), "ranking options"):
        totals.update(found)
    return tuple(option for option, total in totals.most_common() if total > 0)


class _Trace(NamedTuple):
    """One stage on one module: the percent that it had saved at each effort."""

    instructions: int
    points: list[tuple[float, float]]

    def at(self, effort: float) -> float:
        efforts, percents = np.array(self.points).T
        return min(float(np.interp(effort, efforts, percents)), _MOST_PERCENT)


def _trace(stage: Stage) -> _Trace:
    ledger = stage.ledger
    effort, size = ledger.effort.spent, ledger.costs[ledger.best_stem()]
    points = [(0.0, 0.0)]

    def pace() -> Stop:
        spent = max(0, ledger.effort.spent - effort - stage.overhead / 2)
        saved = size - ledger.costs[ledger.best_stem()] + stage.promised
        points.append((spent, 100 * saved / size))
        return _GO_ON if spent < _EFFORT else _END

    ledger.follow(pace)
    stage.run(None)
    pace()
    ledger.allow(NEVER)
    stage.conclude()
    # The parts may have promised more than the whole kept.
    kept = 100 * (size - ledger.costs[ledger.best()]) / size / (points[-1][1] or math.inf)
    return _Trace(ledger.program.facts.instructions, [(e, kept * p) for e, p in points])


def _learn_yields(shop: Workshop) -> dict[str, Yield]:
    """Each stage starts from the head of the coreset, as if the others had had no time."""
    opening, *_ = kinds = [k for k in stages.chosen_by(stages.REFINEMENTS) if not k.is_brief]

    def search(subject: Subject) -> dict[type[Stage], _Trace]:
        traces = {}
        for kind in kinds:
            fresh = shop.subject(subject.ledger.program)
            if fresh and (stage := kind(fresh.ledger, fresh.strategy, fresh.rng)).suits():
                fresh.ledger.measure_sequences(fresh.strategy.opening[: _HEAD * (kind != opening)])
                traces[kind] = _trace(stage)
        return traces

    traces = defaultdict(list)
    for found in shop.each(search, shop.sample("yields", _YIELD_MODULES), "running the stages"):
        for kind, trace in found.items():
            traces[kind].append(trace)
    # What is decided by function gains no less for there being more functions.
    return {
        kind.__name__: _fitted(some, (0,) if issubclass(kind, PartialStage) else _FADINGS)
        for kind, some in traces.items()
    }


def _fitted(traces: list[_Trace], fadings: tuple[float, ...]) -> Yield:
    """By least squares. A stage that mostly ends by itself has a `most`."""
    usual = float(np.quantile([trace.points[-1][0] for trace in traces], 0.75))
    most = round(max(usual, 1), 1) if usual < _EFFORT else None
    seen = np.array([[trace.at(effort) for effort in _READINGS] for trace in traces])
    if len(traces) > 1:  # on a dozen modules, one windfall would outweigh all the others
        seen = np.minimum(seen, np.sort(seen, axis=0)[-2])

    def fit(knee: float, fading: float) -> tuple[float, Yield]:
        curves = (Yield(1, knee, fading, most).curve(100, t.instructions) for t in traces)
        shape = np.array([[curve.saving(effort) for effort in _READINGS] for curve in curves])
        percent = float((shape * seen).sum() / (shape * shape).sum())
        error = float(((seen - percent * shape) ** 2).sum())
        return error, Yield(round(percent, 4), round(knee, 2), fading, most)

    return min(itertools.starmap(fit, itertools.product(_KNEES, fadings)), key=lambda f: f[0])[1]
