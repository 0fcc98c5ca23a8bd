"""Coreset-NVP (Liang 2023): a greedy coreset of random episodes' best prefixes, and a predictor.

This is its variant on Autophase features. It goes on until the limit, not only for 45 passes.
"""

import random

import msgspec
import numpy as np

from grace.bench.method import Lessons, Method, Problem
from grace.bench.methods import predictor
from grace.core.catalogue import Genes, normal
from grace.training.scoreboard import run_searches

_PROGRAMS, _EPISODES, _PASSES, _SIZE = 17_500, 200, 45, 50
_TEMPERATURE = 0.05


class NvpModel(msgspec.Struct, frozen=True):
    coreset: list[Genes]
    network: predictor.Network


def _prefixes(sequence: Genes) -> list[Genes]:
    return [normal(sequence[:length]) for length in range(1, len(sequence) + 1)]


class CoresetNvp(Method):
    model_type = NvpModel

    @classmethod
    def learn(cls, lessons: Lessons) -> NvpModel:
        board = lessons.board
        count = min(len(board.programs), lessons.scaled(_PROGRAMS, 20))
        programs = random.Random(lessons.seed).sample(board.everyone, count)

        def best_prefix(program: int) -> Genes:
            rng = random.Random(f"{lessons.seed} {program}")
            episodes = (
                tuple(rng.choices(lessons.genes, k=_PASSES))
                for _ in range(lessons.scaled(_EPISODES, 4))
            )
            tried = sorted(
                (prefix for episode in episodes for prefix in _prefixes(episode)), key=len
            )
            gains = board.fork().gains(tried, [program])[:, 0]
            return tried[int(np.nan_to_num(gains, nan=-np.inf).argmax())]

        found = run_searches(
            best_prefix, programs, lessons.threads, "coreset-nvp", lessons.progress
        )
        kept = list(dict.fromkeys(found))
        board.fill(kept, programs, "coreset-nvp, scoring", lessons.progress)
        gains = board.gains(kept, programs)
        rewards = np.nan_to_num(100 / np.maximum(100 - gains, 1))
        rewards /= np.maximum(rewards.max(axis=0), 1e-9)
        chosen: list[int] = []
        while len(chosen) < min(_SIZE, len(kept)):
            sums = np.maximum(rewards, rewards[chosen].max(axis=0, initial=0)).sum(axis=1)
            sums[chosen] = -1
            chosen.append(int(sums.argmax()))
        network = predictor.fit(lessons, programs, gains[chosen].T, _TEMPERATURE)
        return NvpModel([kept[row] for row in chosen], network)

    def search(self, problem: Problem) -> None:
        for choice in self.model.network.ranking(problem.features()):
            # The whole sequence first, in case the limit falls within it.
            problem.scores(_prefixes(self.model.coreset[choice])[::-1])
