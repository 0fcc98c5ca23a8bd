"""`grace.tune`: tunes many inputs at once, and reports on each."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from grace import config
from grace.api.inputs import Input, StrPath, gather
from grace.api.records import Failed, Tuned
from grace.api.run import Defaults, Run
from grace.api.session import majors_for, open_engine, require_workload, warn_about_tier
from grace.api.speed import tune_for_speed
from grace.config import Settings
from grace.core import arguments, catalogue
from grace.core.commands import CommandFailed
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.engine.engine import Engine
from grace.toolchain import discovery
from grace.toolchain.clang import form_of
from grace.toolchain.route import Route
from grace.tuning.checking import Commands
from grace.tuning.timing import Misbehaved

_DEFAULTS = {
    "size": Defaults(refine="tails,functions"),
    "instcount": Defaults(refine="tails,functions"),
    "cycles": Defaults(refine="none", top=100),
    "runtime": Defaults(refine="ga"),
}
# clang and opt run on this machine even where the trials run on a cluster.
_INPUTS_PER_LOCAL_CORE = 4


def _tune_one(run: Run, engine: Engine, item: Input, commands: Commands | None) -> Tuned | Failed:
    if item.fault:
        return Failed(item.name, item.fault)
    if obstacle := arguments.untunable(item.unit.flags):
        return Failed(item.name, f"{item.name}: cannot be tuned with {obstacle[1]} ({obstacle[0]})")
    level = catalogue.default_level(run.settings.objective)
    route = Route(engine.toolchain, item.unit.with_default_level(level))
    output = item.output or _nominal_output(item, run.settings)
    try:
        with scratch_folder() as scratch:
            if commands and run.settings.objective == "runtime":
                return tune_for_speed(run, engine, route, item, output, scratch, commands)
            search = run.search(
                engine,
                route,
                item.name,
                scratch,
                budget_s=run.settings.budget,
                form=form_of(output),
                commands=commands,
            )
            winner = search.tuner.best
            if item.output:
                winner = search.shipper.rebuilt(winner)
                search.shipper.write(winner, item.output, form_of(output))
            return search.record(winner, output, written=bool(item.output))
    except (InputError, CommandFailed) as error:
        return Failed(item.name, str(InputError.about(item.name, error)))
    except Misbehaved as error:
        return Failed(item.name, f"{item.name}: --run is not repeatable: one run {error}")
    except OSError as error:
        return Failed(item.name, f"{item.name}: {item.output or error.filename}: {error.strerror}")


def _nominal_output(item: Input, settings: Settings) -> Path:
    """The file that the replay commands write, where the user asked for none."""
    source = Path(item.unit.source)
    keeps_form = item.unit.is_ir and settings.objective in ("instcount", "cycles")
    return Path(f"{source.stem.lstrip('-@')}.tuned{source.suffix.lower() if keeps_form else '.o'}")


def _tools(settings: Settings, inputs: Sequence[Input]) -> tuple[str, ...]:
    stays_ir = all(
        item.fault or (item.unit.is_ir and arguments.suffix(str(item.output)) not in (".o", ".s"))
        for item in inputs
    )
    is_ir_only = settings.objective in ("instcount", "cycles") and stays_ir
    tools = discovery.IR_TOOLS if is_ir_only else discovery.OBJECT_TOOLS
    return (*tools, "llc", "llvm-mca") if settings.objective == "cycles" else tools


def _commands(
    settings: Settings, check: str | None, link: str | None, run: str | None
) -> Commands | None:
    if link and not (check or run):
        raise UsageError("--link prepares a candidate for --check or --run, so it needs one")
    require_workload(settings, run)
    if run and not any(mark in run for mark in ("{}", "{exe}")):
        raise UsageError(
            "--run must name the candidate, as {} (its object) or {exe} (after --link)"
        )
    if not link and "{exe}" in f"{check} {run}" and "{}" not in f"{check} {run}":
        raise UsageError("{exe} is the file that --link writes, so it needs a --link")
    if not (check or run):
        return None
    return Commands(
        check, link, run, settings.output_varies, settings.max_slowdown, settings.command_seconds
    )


def tune(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    clang_flags: Sequence[str] = (),
    check: str | None = None,
    link: str | None = None,
    run: str | None = None,
    on_record: Callable[[Tuned | Failed], None] = lambda record: None,
    progress: Progress = silent,
    **options: Any,
) -> list[Tuned | Failed]:
    """Return a record for each input, in order. `options` are settings, such as `top=10`.

    On Ctrl-C the inputs in progress are written with their best so far and passed to `on_record`,
    and then KeyboardInterrupt is raised.
    """
    settings = config.load(options)
    job = Run(settings, _DEFAULTS[settings.objective])
    commands = _commands(settings, check, link, run)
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
    tools = (*_tools(settings, items), *(discovery.OBJECT_TOOLS if commands else ()))
    toolchain = discovery.select(settings.llvm, tools, majors_for(settings, tools))
    with open_engine(settings, toolchain) as engine:
        # Nothing may compile while something is timed.
        at_once = 1 if run else min(engine.slots, _INPUTS_PER_LOCAL_CORE * settings.slots)
        threads = ThreadPoolExecutor(at_once)
        futures: list[Future[Tuned | Failed]] = []
        try:
            progress("tuning", 0, len(items))
            futures.extend(threads.submit(_tune_one, job, engine, item, commands) for item in items)
            for future in futures:
                report(future.result())
        except KeyboardInterrupt:
            started = [future for future in futures[len(records) :] if not future.cancel()]
            job.interrupted.set()
            for future in started:
                report(future.result())
            raise
        finally:
            job.interrupted.set()
            threads.shutdown(wait=False, cancel_futures=True)
    return records
