"""The tree-structured Parzen estimator (Bergstra 2011), as Optuna implements it."""

import math

import numpy as np
import optuna

from grace.bench.space import Searcher


class Tpe(Searcher):
    def explore(self) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=self.problem.seed % 2**32, multivariate=False)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        values = range(self.space.arity)
        while self.problem.remaining:
            trial = study.ask()
            point = [trial.suggest_categorical(str(n), values) for n in range(self.space.size)]
            [score] = self.measure(np.array([point]))
            if math.isnan(score):
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
            else:
                study.tell(trial, score)
