"""OpenTuner (Ansel 2014): the library itself, with its default bandit over four techniques."""

import logging
import math
import random
import threading
import warnings
from typing import Any
from unittest import mock

import numpy as np

from grace.bench.space import Searcher

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    import opentuner
    from opentuner.api import TuningRunManager
    from opentuner.measurement.interface import DefaultMeasurementInterface
    from opentuner.resultsdb.models import Result
    from opentuner.search import manipulator

# It draws from the global generators, so only one search may run at a time.
_ONE_AT_A_TIME = threading.Lock()
_IDLE_REQUESTS = 200
warnings.filterwarnings("ignore", module="opentuner|sqlalchemy")
logging.getLogger("opentuner").addHandler(logging.NullHandler())


class OpenTuner(Searcher):
    def _manager(self) -> Any:
        variables = manipulator.ConfigurationManipulator()
        for n in range(self.space.size):
            variables.add_parameter(
                manipulator.EnumParameter(str(n), list(range(self.space.arity)))
            )
        words = ["--database", "sqlite://", "--no-dups", "--quiet", "--parallelism", "1"]
        options = opentuner.default_argparser().parse_args(words)
        interface = DefaultMeasurementInterface(
            args=options,
            manipulator=variables,
            project_name="grace",
            program_name="program",
            program_version="1",
        )
        # Left alone, it takes over logging and writes opentuner.log into the current folder.
        with mock.patch("opentuner.tuningrunmain.init_logging"):
            return TuningRunManager(interface, options)

    def explore(self) -> None:
        with _ONE_AT_A_TIME:
            random.seed(self.problem.seed)
            np.random.seed(self.problem.seed % 2**32)
            manager = self._manager()
            idle = 0
            while self.problem.remaining and idle < _IDLE_REQUESTS:
                wanted = manager.get_next_desired_result()
                idle = idle + 1 if wanted is None else 0
                if wanted is not None:
                    point = [wanted.configuration.data[str(n)] for n in range(self.space.size)]
                    [score] = self.measure(np.array([point]))
                    failed = Result(state="ERROR", time=math.inf)
                    manager.report_result(
                        wanted, failed if math.isnan(score) else Result(time=1 / score)
                    )
            manager.finish()
