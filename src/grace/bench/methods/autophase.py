"""Autophase (Haj-Ali 2020): a PPO policy that picks one pass a step from the program's features.

Its actions are the same genes that every method has. After its greedy episode it samples further
ones, up to the limit.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.misc.optimizers import adam

from grace.bench.method import Lessons, Method, Problem
from grace.bench.methods.predictor import HIDDEN, Network, log_softmax
from grace.core.catalogue import Genes, normal
from grace.core.outcome import Measured, Skipped
from grace.core.trial import Evaluator, Program, Trial
from grace.training.network import Layers, feature_shares, forward, new_layers
from grace.training.scoreboard import Matrix, run_searches

_STEPS, _EPISODES, _EPISODES_PER_UPDATE = 45, 100_000, 16
_DISCOUNT, _LAMBDA, _CLIP, _ENTROPY = 0.99, 0.9, 0.3, 0.01
_UPDATES, _BATCH, _RATE = 40, 128, 5e-4
_LEAK = 0.001


class Transition(NamedTuple):
    state: Matrix
    action: int
    cost: int


def _episode(
    observer: Evaluator,
    program: Program,
    start: Measured,
    genes: Genes,
    policy: Layers,
    rng: np.random.Generator | None,
) -> list[Transition]:
    """With no `rng`, it takes the likeliest action each time. A pass that fails is undone."""
    steps: list[Transition] = []
    sequence: Genes = ()
    history, last = np.zeros(len(genes)), start
    for _ in range(_STEPS):
        [shares] = feature_shares(np.array([last.features], dtype=np.float64))
        state = np.concatenate([shares, history / _STEPS])
        logits = forward(policy, state)
        action = int((logits + (rng.gumbel(size=len(genes)) if rng else 0)).argmax())
        history[action] += 1
        grown = normal((*sequence, genes[action]))
        [outcome] = observer.measure([Trial(program, grown, tuple(range(1, len(grown))))])
        if isinstance(outcome, Skipped):
            break
        if isinstance(outcome, Measured):
            sequence, last = grown, outcome
        steps.append(Transition(state, action, last.cost))
    return steps


class _Learner:
    def __init__(self, lessons: Lessons) -> None:
        self._lessons = lessons
        self._rng = np.random.default_rng(lessons.seed)
        inputs = len(lessons.features[0]) + len(lessons.genes)
        self.policy = new_layers(inputs, (*HIDDEN, len(lessons.genes)), self._rng)
        self._critic = new_layers(inputs, (*HIDDEN, 1), self._rng)
        for layers in (self.policy, self._critic):  # so that the first policy is about uniform
            layers[-1] = (0.01 * layers[-1][0], layers[-1][1])

    def _play(self, seed: int) -> list[tuple[Matrix, int, float, float]]:
        """Each step's state, action, advantage and return."""
        lessons, rng = self._lessons, np.random.default_rng(seed)
        program = lessons.board.programs[int(rng.integers(len(lessons.board.programs)))]
        start, standard = lessons.observer.measure(
            [Trial(program, ()), Trial(program, lessons.standard)]
        )
        if not (isinstance(start, Measured) and isinstance(standard, Measured)):
            return []
        steps = _episode(lessons.observer, program, start, lessons.genes, self.policy, rng)
        drops = -np.diff([start.cost, *(step.cost for step in steps)]) / max(
            1, start.cost - standard.cost
        )
        rewards = drops.clip(-1, 1) + _LEAK * (drops - drops.clip(-1, 1))
        values = [*forward(self._critic, np.array([step.state for step in steps]))[:, 0], 0]
        rows, advantage = [], 0.0
        for at in reversed(range(len(steps))):
            surprise = rewards[at] + _DISCOUNT * values[at + 1] - values[at]
            advantage = surprise + _DISCOUNT * _LAMBDA * advantage
            rows.append((steps[at].state, steps[at].action, advantage, advantage + values[at]))
        return rows

    def improve(self) -> None:
        seeds: Sequence[int] = self._rng.integers(2**32, size=_EPISODES_PER_UPDATE).tolist()
        played = run_searches(self._play, seeds, self._lessons.threads, "", lambda *_: None)
        if not (rows := [row for episode in played for row in episode]):
            return
        states, actions, advantages, returns = map(np.array, zip(*rows, strict=True))
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        taken = np.eye(len(self._lessons.genes))[actions]
        before = np.sum(log_softmax(forward(self.policy, states)) * taken, axis=1)

        def loss(networks: tuple[Layers, Layers], step: int) -> Any:
            batch = self._rng.permutation(len(states))[:_BATCH]
            logs = log_softmax(forward(networks[0], states[batch]))
            ratio = anp.exp(anp.sum(logs * taken[batch], axis=1) - before[batch])
            clipped = anp.clip(ratio, 1 - _CLIP, 1 + _CLIP)
            gain = anp.minimum(ratio * advantages[batch], clipped * advantages[batch])
            entropy = -anp.sum(anp.exp(logs) * logs, axis=1)
            error = (forward(networks[1], states[batch])[:, 0] - returns[batch]) ** 2
            return anp.mean(error - gain - _ENTROPY * entropy)

        networks = (self.policy, self._critic)
        self.policy, self._critic = adam(grad(loss), networks, num_iters=_UPDATES, step_size=_RATE)


class Autophase(Method):
    model_type = Network

    @classmethod
    def learn(cls, lessons: Lessons) -> Network:
        learner = _Learner(lessons)
        rounds = lessons.scaled(_EPISODES // _EPISODES_PER_UPDATE, 1)
        for done in range(rounds):
            lessons.progress("autophase", done, rounds)
            learner.improve()
        return Network.of(learner.policy)

    def search(self, problem: Problem) -> None:
        start = Measured(0, features=tuple(problem.features()))
        play = functools.partial(
            _episode, problem.observer, problem.program, start, problem.genes, self.model.arrays()
        )
        play(None)
        rng = np.random.default_rng(problem.seed)
        while problem.remaining:
            play(rng)
