"""PDCAT (Zhu 2025): samples from a distribution that earlier tuning sets and each result shifts.

Its release covers GCC only. Here it has no always-on flags and no listed constraints; its priors
and the bounds of its score come from the training programs.
"""

import math

import msgspec
import numpy as np

from grace.bench.method import Lessons
from grace.bench.space import Searcher, Space

_PROGRAMS, _SAMPLES = 200, 40
_RATE = 0.5
_FLOOR = 0.2  # of a uniform probability: 0.1 for a bit


class Prior(msgspec.Struct, frozen=True):
    probabilities: list[list[float]]
    low: float
    high: float


class Pdcat(Searcher):
    model_type = dict[str, Prior]

    @classmethod
    def learn(cls, lessons: Lessons) -> dict[str, Prior]:
        return {encoding: _prior(lessons, encoding) for encoding in cls.encodings}

    def explore(self) -> None:
        prior, space = self.model[self.encoding], self.space
        start = np.array(prior.probabilities)
        probabilities, history = start.copy(), []
        while self.problem.remaining:
            point = (np.log(probabilities) + self.rng.gumbel(size=start.shape)).argmax(axis=1)
            [score] = self.measure(point[None])
            if math.isnan(score):
                continue
            history.append((score - prior.low) / (prior.high - prior.low))
            lead = history[-1] - float(np.mean(history))
            drawn = np.eye(space.arity)[point]
            target = drawn if lead > 0 else (1 - drawn) / (space.arity - 1)
            probabilities += min(1, _RATE * abs(lead)) * (target - probabilities)
            probabilities = np.where(probabilities < _FLOOR / space.arity, start, probabilities)
            probabilities /= probabilities.sum(axis=1, keepdims=True)


def _prior(lessons: Lessons, encoding: str) -> Prior:
    space, board = Space(encoding, lessons.genes, lessons.standard), lessons.board
    rng = np.random.default_rng(lessons.seed)
    counts = np.ones((space.size, space.arity))
    spreads = []
    programs = rng.permutation(len(board.programs))[: lessons.scaled(_PROGRAMS, 12)]
    for done, program in enumerate(programs):
        lessons.progress(f"pdcat, {encoding}", done, len(programs))
        points = space.random(rng, _SAMPLES)
        gains = board.fork().gains([space.decode(point) for point in points], [int(program)])[:, 0]
        counts += np.eye(space.arity)[points[gains > 0]].sum(axis=0)
        scores = 100 / np.maximum(100 - gains[~np.isnan(gains)], 1)
        spreads += [(scores.min(), scores.max())] if scores.size else []
    low, high = np.median(spreads or [(0.8, 1.2)], axis=0)
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    return Prior(probabilities.tolist(), float(low), float(max(high, low + 0.01)))
