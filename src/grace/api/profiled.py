"""`tune --profile`: the input once more, as clang builds it with a profile of the workload."""

import logging
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from grace.api.user_commands import CandidateCommands
from grace.building.builder import Executor
from grace.building.coverage import coverage_of
from grace.building.profiling import Instrumentable, options_for, take_profile
from grace.building.unit import Unit
from grace.core import catalogue, reasons
from grace.core.errors import CommandFailed, InputError
from grace.core.files import write_atomically
from grace.core.shell import Finished, run_in_turn
from grace.gates.prototype import Testbed
from grace.records import Tuned
from grace.routes.profile import reading_flags, reading_from

log = logging.getLogger(__name__)


class Profiled:
    """It serves one input, and works in a new folder below `scratch`."""

    def __init__(self, commands: CandidateCommands, scratch: Path) -> None:
        self._commands = commands
        self._folder = scratch / "profiled"
        self._file = self._folder / "workload.profdata"
        self.unit: Unit | None = None

    def prepare(self, plain: Unit) -> tuple[Unit, Testbed] | None:
        """None where the input has a profile already or, with a warning, cannot get one."""
        if plain.intent.profile or plain.obstacle:
            return None
        self._folder.mkdir()
        program = self._instrumentable(plain)
        if not (profile := take_profile(program, plain.route.toolchain, self._folder)):
            return None
        self._file.write_bytes(profile)
        try:
            self.unit = self._load(plain)
        except (CommandFailed, InputError) as error:
            log.warning("%s: left without the profile: %s", plain.name, error)
            return None
        return self.unit, self._commands.testbed(self.unit, plain)

    def _instrumentable(self, plain: Unit) -> Instrumentable:
        commands, route = self._commands, plain.route
        bare, whole = self._folder / "instrumented.o", self._folder / "counting.o"
        limit_s = commands.settings.command_seconds

        def build(for_compiles: list[str], for_links: list[str]) -> Finished:
            compiling = route.with_flags(tuple(for_compiles))
            # The user's link knows nothing of the profile runtime, so the object brings it along.
            target = f"--target={plain.program.facts.triple}"
            joining = [route.compiler, target, "-r", "-nostdlib", "-fuse-ld=lld", *for_links]
            try:
                Executor(route)(compiling.plain(str(bare), ".o", plain.builder.module))
                Executor(route)([*joining, str(bare), "-o", str(whole)])
            except CommandFailed as error:
                return Finished(1, 0, error.errors or str(error))
            return commands.on_object(commands.link, whole, limit_s)

        def run(variables: Mapping[str, str]) -> Finished:
            environment = {**os.environ, **variables}
            return run_in_turn(
                commands.run, lambda one: commands.on_object(one, whole, limit_s, environment)
            )

        return Instrumentable("a program that holds the candidate", build, run)

    def _load(self, plain: Unit) -> Unit:
        # The code generator's options are raced.
        options = [o for o in options_for(plain.route) if catalogue.genes()[o].kind != "codegen"]
        route = plain.route.with_flags(reading_flags(str(self._file), options))
        coverage = coverage_of(route)
        if coverage.has_named_sections:
            raise CommandFailed(
                f"{reasons.PROFILE_MOVES_CODE}. {reasons.PROFILE_MOVES_CODE.advice}"
            )
        if not coverage.total_work:
            raise CommandFailed("--run never reaches its code")
        terms = replace(plain.terms, stack=plain.stack_usage(None))
        unit = Unit.load(plain.engine, route, plain.objective, plain.name, self._folder, terms)
        if unit.obstacle:
            raise CommandFailed(str(unit.obstacle))
        return unit

    def kept_beside(self, output: Path, record: Tuned) -> Tuned:
        """Write the profile, and have the record's commands read it from there."""
        path = output.with_name(f"{output.name}.profdata")
        write_atomically(path, self._file.read_bytes())
        replay = reading_from(str(path.absolute()), str(self._file), record.replay)
        return msgspec.structs.replace(record, replay=replay, profile=str(path))
