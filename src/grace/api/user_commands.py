"""The user's own commands on the candidates of `tune`: they link, test and time them."""

import functools
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from grace.building.unit import Unit
from grace.config import Settings
from grace.core import reasons
from grace.core.errors import InputError, UsageError
from grace.core.reasons import Reason
from grace.core.recipe import Recipe
from grace.core.shell import Finished, fill, run_in_turn, run_shell
from grace.evaluators.clock import Clock, Misbehaved, Workload
from grace.gates.prototype import Prototype, Testbed

# A user's commands may write fixed file names, so only one runs at a time.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class CandidateCommands:
    """`check_limit_s` holds for `check`. The settings' limit holds for `link` and untuned runs."""

    settings: Settings
    check: str | None
    link: str | None
    run: tuple[str, ...]
    check_limit_s: float | None = None

    @classmethod
    def of(
        cls, settings: Settings, check: str | None, link: str | None, run: tuple[str, ...]
    ) -> "CandidateCommands | None":
        if link and not (check or run):
            raise UsageError("--link prepares a candidate for --check or --run, so it needs one")
        settings.require_workload(run)
        if not all("{}" in command or "{exe}" in command for command in run):
            raise UsageError(
                "--run must name the candidate, as {} (its object) or {exe} (after --link)"
            )
        if not link and "{exe}" in f"{check} {run}" and "{}" not in f"{check} {run}":
            raise UsageError("{exe} is the file that --link writes, so it needs a --link")
        return cls(settings, check, link, run, settings.command_seconds) if check or run else None

    def testbed(self, unit: Unit, baseline: Unit | None = None) -> Testbed:
        """Runs the commands on the untuned object first, to learn what they should do.

        That is the object of `baseline`, if the unit is the same file under other flags.
        """
        untuned = _LinkedCandidate(self, baseline or unit, None)
        option, done = untuned.link_and_check()
        if done.status != 0:
            raise InputError(f"{unit.name}: on the untuned object, {option} {done.describe()}")
        settings, clock = self.settings, None
        if self.run:
            varies, limit_s = settings.output_varies, settings.command_seconds
            clock = Clock(untuned.workload(), output_varies=varies, limit_s=limit_s)
        commands = replace(self, check_limit_s=done.patience_s)

        @functools.cache
        def candidate(recipe: Recipe, draft: Path | None = None) -> Prototype:
            return _LinkedCandidate(commands, unit, recipe, clock, untuned, draft)

        return Testbed(clock, candidate, candidate, times_the_unit=not baseline)

    def on_object(
        self,
        command: str | None,
        path: Path,
        limit_s: float | None,
        environment: Mapping[str, str] | None = None,
    ) -> Finished:
        if not command:
            return Finished(0, 0, "")
        line = fill(command, {"{}": str(path), "{exe}": str(path.with_suffix(".exe"))})
        with _ONE_AT_A_TIME:
            return run_shell(line, environment, limit_s)


class _LinkedCandidate(Prototype):
    def __init__(
        self,
        commands: CandidateCommands,
        unit: Unit,
        recipe: Recipe | None,
        clock: Clock | None = None,
        untuned: "_LinkedCandidate | None" = None,
        draft: Path | None = None,
    ) -> None:
        super().__init__(clock, commands.settings.max_slowdown)
        self._commands = commands
        self._unit = unit
        self._recipe = recipe
        self._untuned = untuned
        self._draft = draft
        self._linked: Finished | None = None

    def __str__(self) -> str:
        return f"{self._unit.name}: {self._recipe}"

    def _run(self, command: str | None, timeout_s: float | None) -> Finished:
        path = self._draft or self._unit.builder.file(self._unit.resolved(self._recipe))
        return self._commands.on_object(command, path, timeout_s)

    def _link(self) -> Finished:
        self._linked = self._run(self._commands.link, self._commands.settings.command_seconds)
        return self._linked

    def link_and_check(self) -> tuple[str, Finished]:
        """With nothing between them, in case the link writes a fixed file name for the check."""
        with _ONE_AT_A_TIME:
            if (linked := self._link()).status != 0:
                return "--link", linked
            return "--check", self._run(self._commands.check, self._commands.check_limit_s)

    def test(self) -> Reason | None:
        if self.link_and_check()[1].status == 0:
            return None
        return reasons.FAILS_CHECK if self._is_linked else reasons.FAILS_LINK

    @property
    def _is_linked(self) -> bool:
        return (self._linked or self._link()).status == 0

    def workload(self) -> Workload:
        if not self._is_linked:
            raise Misbehaved(reasons.FAILS_LINK)
        return lambda limit_s: run_in_turn(self._commands.run, lambda one: self._run(one, limit_s))

    def fresh_workload(self) -> Workload:
        for program in filter(None, (self._untuned, self)):
            program._link()
        return self.workload()
