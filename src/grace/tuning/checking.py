"""The user's own commands on the candidates of `tune`: they link, test and time them."""

import functools
import hashlib
import threading
from collections import Counter
from dataclasses import dataclass

from grace.core.errors import InputError
from grace.core.recipe import Recipe
from grace.core.shell import Finished, fill, run_shell
from grace.core.trial import Stop
from grace.tuning.shipping import Shipper
from grace.tuning.timing import Clock, Misbehaved, Speedup, Workload

# A user's commands may write fixed file names, so only one runs at a time.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Commands:
    """`max_slowdown` is in percent. `limit_s` holds for a link, and for any untuned command."""

    check: str | None
    link: str | None = None
    run: str | None = None
    output_varies: bool = False
    max_slowdown: float | None = None
    limit_s: float | None = None


class Checker:
    """A recipe of None stands for the baseline. `rejected` counts the reasons."""

    def __init__(self, commands: Commands, shipper: Shipper) -> None:
        self.rejected: Counter[str] = Counter()
        self.clock: Clock | None = None
        self._commands = commands
        self._shipper = shipper
        self._verdicts: dict[bytes, bool] = {}
        self._linked: dict[str, Finished] = {}
        self._speedups: dict[str, Speedup] = {}
        self._timeout_s = commands.limit_s
        name = shipper.program.source.name
        option, done = self._link_and_check(None)
        if done.status != 0:
            raise InputError(f"{name}: on the untuned object, {option} {done.describe()}")
        self._timeout_s = done.patience_s
        if commands.run:
            self.clock = Clock(
                self.workload(None),
                output_varies=commands.output_varies,
                limit_s=commands.limit_s,
            )

    def _paths(self, recipe: Recipe | None) -> dict[str, str]:
        path = self._shipper.file(recipe, ".o")
        return {"{}": str(path), "{exe}": str(path.with_suffix(".exe"))}

    def _run(self, command: str | None, recipe: Recipe | None, timeout_s: float | None) -> Finished:
        if not command:
            return Finished(0, 0, "")
        line = fill(command, self._paths(recipe))
        with _ONE_AT_A_TIME:
            return run_shell(line, None, timeout_s)

    def _link(self, recipe: Recipe | None) -> Finished:
        if str(recipe) not in self._linked:
            self._linked[str(recipe)] = self._run(
                self._commands.link, recipe, self._commands.limit_s
            )
        return self._linked[str(recipe)]

    def _link_and_check(self, recipe: Recipe | None) -> tuple[str, Finished]:
        """With nothing between them, in case the link writes a fixed file name for the check."""
        with _ONE_AT_A_TIME:
            self._linked.pop(str(recipe), None)
            if (linked := self._link(recipe)).status != 0:
                return "--link", linked
            return "--check", self._run(self._commands.check, recipe, self._timeout_s)

    def workload(self, recipe: Recipe | None) -> Workload:
        """Links first, so that the link stays outside the timing."""
        if self._link(recipe).status != 0:
            raise Misbehaved("fails --link")
        return functools.partial(self._run, self._commands.run, recipe)

    def confirm(self, recipe: Recipe, stop: Stop) -> Speedup:
        """Time fresh copies of both programs: each lies elsewhere in memory, and has new luck."""
        assert self.clock
        for fresh in (None, recipe):
            self._linked.pop(str(fresh), None)
        self.workload(None)
        return self.clock.compare(self.workload(recipe), stop)

    def speedup(self, recipe: Recipe) -> Speedup | None:
        if self.clock and str(recipe) not in self._speedups:
            self._speedups[str(recipe)] = self.clock.compare(
                self.workload(recipe), self.clock.long_enough()
            )
        return self._speedups.get(str(recipe))

    def accepts(self, recipe: Recipe) -> bool:
        digest = hashlib.sha256(self._shipper.file(recipe, ".o").read_bytes()).digest()
        if digest not in self._verdicts:
            self._verdicts[digest] = False
            try:
                self._examine(recipe)
                self._verdicts[digest] = True
            except Misbehaved as error:
                self.rejected[str(error)] += 1
        return self._verdicts[digest]

    def _examine(self, recipe: Recipe) -> None:
        option, done = self._link_and_check(recipe)
        if done.status != 0:
            raise Misbehaved(f"fails {option}")
        if self.clock:
            self.clock.time(self.workload(recipe))
        bound = self._commands.max_slowdown
        if bound is not None and (taken := self.speedup(recipe)) and taken.slowdown_percent > bound:
            raise Misbehaved("exceeds --max-slowdown")
