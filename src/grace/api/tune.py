"""`grace.tune`: tunes many inputs at once, and reports on each."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from grace import config, routes
from grace.api.profiled import Profiled
from grace.api.user_commands import CandidateCommands
from grace.building.sources import exclusion_of
from grace.core import arguments
from grace.core.errors import CommandFailed, InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.core.shell import commands_in
from grace.driver.tuning import Tuning
from grace.engine.engine import Engine
from grace.engine.opening import open_engine, select_toolchain, warn_about_tier
from grace.evaluators.clock import Misbehaved
from grace.exclusion import Exclusion
from grace.inputs import Input, StrPath, gather
from grace.objectives.objective import Objective
from grace.records import Failed, Tuned
from grace.routes.obstacles import obstacle
from grace.toolchain import discovery

# clang and opt run on this machine even where the trials run on a cluster.
_INPUTS_PER_LOCAL_CORE = 4


def _tune_one(
    tuning: Tuning, engine: Engine, item: Input, commands: CandidateCommands | None, profile: bool
) -> Tuned | Failed:
    if item.fault:
        return Failed(item.name, item.fault)
    if found := obstacle(item.file.flags):
        return Failed(item.name, f"{item.name}: cannot be tuned with {found[1]} ({found[0]})")
    objective = tuning.objective
    route = routes.of_file(item.file.with_default_level(objective.level), engine.toolchain)
    output = item.output or _nominal_output(item, objective)
    form = arguments.form_of(output)
    is_for_use = objective.measures_object or bool(item.output and not item.file.is_ir)
    try:
        is_excluded = is_for_use and bool(exclusion_of(route, Exclusion(tuning.settings)))
        ir_form = form if item.output and form in arguments.IR_SUFFIXES else None
        terms = replace(
            tuning.terms, is_for_use=is_for_use, is_excluded=is_excluded, ir_form=ir_form
        )
        with scratch_folder() as scratch:
            profiled = Profiled(commands, scratch) if commands and profile else None
            result = tuning.tune(
                engine,
                route,
                item.name,
                scratch,
                budget_s=tuning.settings.budget,
                form=form,
                terms=terms,
                testbed_for=commands.testbed if commands else None,
                profiled_for=profiled.prepare if profiled else None,
            )
            winner = result.winner
            if item.output:
                if winner and not objective.is_timed:  # what was timed is the file itself
                    winner = result.rebuilt(winner.recipe)
                result.unit.write(winner.recipe if winner else None, item.output, form)
            record = result.record(winner, output, written=bool(item.output))
            if profiled and result.unit is profiled.unit:
                return profiled.kept_beside(output, record)
            return record
    except (InputError, CommandFailed, UsageError) as error:
        return Failed(item.name, str(InputError.about(item.name, error)))
    except Misbehaved as error:
        return Failed(item.name, f"{item.name}: --run is not repeatable: one run {error}")
    except OSError as error:
        return Failed(item.name, f"{item.name}: {item.output or error.filename}: {error.strerror}")


def _nominal_output(item: Input, objective: Objective) -> Path:
    """The file that the replay commands write, where the user asked for none."""
    source = Path(item.file.source)
    keeps_form = item.file.is_ir and not objective.measures_object
    return Path(f"{source.stem.lstrip('-@')}.tuned{source.suffix.lower() if keeps_form else '.o'}")


def _tools(objective: Objective, inputs: Sequence[Input], has_commands: bool) -> tuple[str, ...]:
    stays_ir = all(
        item.fault or (item.file.is_ir and arguments.suffix(str(item.output)) not in (".o", ".s"))
        for item in inputs
    )
    is_ir_only = stays_ir and not objective.measures_object and not has_commands
    return *(discovery.IR_TOOLS if is_ir_only else discovery.OBJECT_TOOLS), *objective.tools


def tune(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    clang_flags: Sequence[str] = (),
    check: str | None = None,
    link: str | None = None,
    run: str | Sequence[str] | None = None,
    profile: bool = False,
    on_record: Callable[[Tuned | Failed], None] = lambda record: None,
    progress: Progress = silent,
    **options: Any,
) -> list[Tuned | Failed]:
    """Return a record for each input, in order. `options` are settings, such as `top=10`.

    On Ctrl-C the inputs in progress are written with their best so far and passed to `on_record`,
    and then KeyboardInterrupt is raised.
    """
    settings = config.load(options)
    tuning = Tuning(settings)
    commands = CandidateCommands.of(settings, check, link, commands_in(run))
    if profile and not tuning.objective.is_timed:
        raise UsageError("--profile serves --objective runtime alone")
    if profile and not output:
        raise UsageError("--profile writes the profile beside the output, so it needs -o")
    items = gather(inputs, output, clang_flags, settings.max_input_mb)
    for path in [item.output for item in items if item.output][:1]:
        check_writable(path)
    warn_about_tier(settings)
    records: list[Tuned | Failed] = []

    def report(record: Tuned | Failed) -> None:
        records.append(record)
        on_record(record)
        progress("tuning", len(records), len(items))

    if all(item.fault for item in items):  # no reason to look for a toolchain, or download one
        for item in items:
            report(Failed(item.name, item.fault or ""))
        return records
    tools = _tools(tuning.objective, items, bool(commands))
    only_reads = tuning.objective.counts_instructions and "clang" not in tools
    toolchain = select_toolchain(settings, tools, only_reads=only_reads)
    with open_engine(settings, toolchain) as engine:
        # Nothing may compile while something is timed.
        at_once = 1 if run else min(engine.slots, _INPUTS_PER_LOCAL_CORE * settings.slots)
        threads = ThreadPoolExecutor(at_once)
        futures: list[Future[Tuned | Failed]] = []
        try:
            progress("tuning", 0, len(items))
            futures.extend(
                threads.submit(_tune_one, tuning, engine, item, commands, profile) for item in items
            )
            for future in futures:
                report(future.result())
        except KeyboardInterrupt:
            started = [future for future in futures[len(records) :] if not future.cancel()]
            tuning.interrupted.set()
            for future in started:
                report(future.result())
            raise
        finally:
            tuning.interrupted.set()
            threads.shutdown(wait=False, cancel_futures=True)
    return records
