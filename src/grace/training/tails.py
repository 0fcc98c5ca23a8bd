"""Learns the tails that every function tries first.

Functions climb by themselves, which finds candidates. Those are then chosen one by one as a search
will use them: each on top of whatever the earlier ones have given a function.
"""

import statistics
from collections import Counter
from collections.abc import Mapping, Sequence

from grace.core import catalogue
from grace.core.catalogue import Genes, normal
from grace.coreset.format import CoresetEntry
from grace.search.climbing import is_cheap
from grace.stages.tail_sizer import TailSizer
from grace.stages.tails import ClimbByFunction
from grace.training.workshop import Subject, Workshop

# Climbing adds one gene at a time, so it would not find those that help only together.
_IDEAS = (
    "attribute<frame-pointer>",
    "odds<even>",
    "odds<first>",
    "attribute<saves-2>",
    "attribute<optsize> function-simplification<O2> attribute<minsize>",
    "-jump-threading-threshold=6 reg2mem function-simplification<Oz>",
    "attribute<optsize>",
    "loop-reduce instcombine",
    "break-crit-edges sink",
    "attribute<optsize> loop-rotate attribute<minsize> instcombine simplifycfg",
    "attribute<no-jump-tables>",
    "attribute<tune-znver2>",
    "attribute<tune-sifive-7>",
    "function-simplification<O1>",
    "loop-rotate licm indvars instcombine simplifycfg",
    "reg2mem gvn-hoist sroa simplifycfg",
    "lowerswitch function-simplification<Oz>",
    "-unroll-threshold=50 function-simplification<Oz>",
    "simplifycfg<bonus-inst-threshold=4;switch-range-to-icmp;no-keep-loops>",
    "correlated-propagation gvn",
    "attribute<optsize> simplifycfg jump-threading attribute<minsize>",
    "-unroll-threshold=150 loop-rotate loop-unroll-full sroa instcombine simplifycfg",
    "reg2mem sroa",
    "attribute<optsize> function-simplification<O2>",
)
IDEAS = [CoresetEntry(tuple(text.split())) for text in _IDEAS]
_CLIMBED, _SCREENED, _SCORED = 120, 40, 240  # modules
_CANDIDATES, _FINALISTS, _RESCORED = 160, 56, 6  # tails
# A round generates code whatever its passes cost, in runs of default<Oz>.
_ROUND_OVERHEAD = 1.0
_LEAST_GAIN = 0.003  # percent
_Tailed = dict[str, tuple[Genes, int]]


def _candidates(shop: Workshop) -> list[Genes]:
    """The tails that functions end with, and their runs of genes, by the bytes that they saved."""

    def climb(subject: Subject) -> list[tuple[Genes, int]]:
        stage = ClimbByFunction(subject.ledger, subject.strategy, subject.rng)
        stage.run(None)
        return stage.savings

    credit: Counter[Genes] = Counter()
    for savings in shop.each(climb, shop.sample("climbing", _CLIMBED), "climbing by function"):
        for tail, saving in savings:
            runs = {normal(tail[at : at + n]) for n in (1, 2, 3) for at in range(len(tail))}
            # One function's luck must not outweigh what helps many.
            credit.update(dict.fromkeys({tail, *runs}, round(saving**0.5 * 10)))
    ranked = sorted(credit, key=lambda tail: (-credit[tail], tail))
    return list(dict.fromkeys([*shop.strategy.seed_tails, *ranked[:_CANDIDATES]]))


class _Functions:
    """One module's functions, each with its best tail and size so far."""

    def __init__(self, subject: Subject) -> None:
        self._sizer = TailSizer(subject.ledger, subject.ledger.best_stem())
        self._size = subject.size
        self._best: _Tailed = {name: ((), size.flash) for name, size in self._sizer.plain.items()}
        self._offers: dict[Genes, _Tailed] = {}

    def percents(self, seeds: Sequence[Genes]) -> list[float]:
        """What each would save. Many go at once, since a worker must load the module for them."""
        grown = [{f: normal(tail + seed) for f, (tail, _) in self._best.items()} for seed in seeds]
        rounds = [{f: tail for f, tail in tails.items() if is_cheap(tail)} for tails in grown]
        plain = self._sizer.plain
        for seed, tails, sizes in zip(seeds, rounds, self._sizer.sizes(rounds), strict=True):
            self._offers[seed] = {
                name: (tails[name], size.flash)
                for name, size in sizes.items()
                # A new call of a library's helper seldom passes the gates.
                if size.flash < self._best[name][1] and {*size.imports} <= {*plain[name].imports}
            }
        savings = (
            sum(self._best[f][1] - size for f, (_, size) in self._offers[seed].items())
            for seed in seeds
        )
        return [100 * saving / self._size for saving in savings]

    def adopt(self, seed: Genes) -> None:
        """One that `percents` has just scored."""
        self._best |= self._offers[seed]


def _gains(
    shop: Workshop, modules: Sequence[_Functions], seeds: Sequence[Genes], task: str = ""
) -> dict[Genes, float]:
    rows = shop.each(lambda module: module.percents(seeds), modules, task)
    return dict(zip(seeds, map(statistics.fmean, zip(*rows, strict=True)), strict=True))


def _by_merit(gains: Mapping[Genes, float]) -> list[Genes]:
    return sorted(gains, key=lambda seed: -gains[seed] / (_ROUND_OVERHEAD + catalogue.cost(seed)))


def learn_tails(shop: Workshop, count: int) -> list[CoresetEntry]:
    candidates = _candidates(shop)
    modules = shop.each(_Functions, shop.sample("tails", _SCORED), "sizing functions")
    screened = _by_merit(_gains(shop, modules[:_SCREENED], candidates, "screening tails"))
    gains = _gains(shop, modules, screened[: max(_FINALISTS, count)], "scoring tails")
    fresh = set(gains)
    chosen: list[CoresetEntry] = []
    while gains and len(chosen) < count:
        shop.progress("choosing tails", len(chosen), count)
        ranking = _by_merit(gains)
        if (seed := ranking[0]) not in fresh:
            # A tail seldom gains more for those before it, so only the leaders are scored again.
            leaders = [seed for seed in ranking if seed not in fresh][:_RESCORED]
            gains |= _gains(shop, modules, leaders)
            fresh.update(leaders)
        elif (gain := gains.pop(seed)) >= _LEAST_GAIN:
            for module in modules:
                module.adopt(seed)
            chosen.append(CoresetEntry(seed, added=round(gain, 3)))
            fresh.clear()
    return chosen


def gains_of_tails(
    shop: Workshop, subjects: Sequence[Subject], tails: Sequence[Genes]
) -> list[float]:
    """The percent that the tails save on each module, each tried once on every function."""

    def gain(subject: Subject) -> float:
        functions, percent = _Functions(subject), 0.0
        for tail in tails:
            percent += functions.percents([tail])[0]
            functions.adopt(tail)
        return percent

    return shop.each(gain, subjects, "validating")
