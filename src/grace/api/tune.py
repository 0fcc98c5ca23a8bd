"""`grace.tune`: tunes many inputs at once, and reports on each."""

import logging
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from grace import config
from grace.api.inputs import Input, StrPath, gather
from grace.api.records import Failed, Tuned
from grace.api.session import open_engine, warn_about_tier
from grace.config import Settings
from grace.core import arguments, catalogue, pipeline
from grace.core.commands import CommandFailed
from grace.core.errors import InputError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.recipe import Recipe
from grace.core.trial import Program, Stop
from grace.coreset import shipped
from grace.engine.engine import Engine
from grace.toolchain import discovery
from grace.toolchain.route import Route
from grace.tuning.shipping import Shipper
from grace.tuning.tuner import Strategy, Tuner

DEFAULT_REFINEMENT = "tails"
# Restarting a worker that the deadline cut off, and starting the tools.
_SHIPPING_OVERHEAD_S = 0.12
# clang and opt run on this machine even where the trials run on a cluster.
_INPUTS_PER_LOCAL_CORE = 4

log = logging.getLogger(__name__)


class Run:
    """What the inputs of one run share."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.interrupted = threading.Event()
        self._refinements = settings.refinements(DEFAULT_REFINEMENT)
        self._coreset = shipped.find(settings.coreset) if settings.coreset else None

    def strategy(self, major: int, program: Program, *, generates_code: bool) -> Strategy:
        settings = self.settings
        name = shipped.default_name(settings.objective, program.facts.triple)
        entries = (self._coreset or shipped.find(name)).sequences[: settings.top]
        allowed = catalogue.usable(major, settings.passes, options=settings.objective == "size")
        if not generates_code:
            allowed = tuple(g for g in allowed if catalogue.genes()[g].kind != "codegen")
        sequences = catalogue.restrict((entry.genes for entry in entries), allowed)
        return Strategy(sequences, self._refinements, settings.seed, settings.trial_seconds)

    def tune(self, engine: Engine, item: Input) -> Tuned | Failed:
        try:
            with tempfile.TemporaryDirectory(prefix="grace-") as scratch, engine.client():
                return self._tune(engine, item, Path(scratch))
        except InputError as error:
            return Failed(item.name, str(error))
        except CommandFailed as error:
            return Failed(item.name, f"{item.name}: {error}")
        except OSError as error:
            return Failed(
                item.name, f"{item.name}: {item.output or error.filename}: {error.strerror}"
            )

    def _tune(self, engine: Engine, item: Input, scratch: Path) -> Tuned:
        start = time.monotonic()
        settings, toolchain = self.settings, engine.toolchain
        if item.fault:
            raise InputError(item.fault)
        if obstacle := arguments.untunable(item.unit.flags):
            raise InputError(f"{item.name}: cannot be tuned with {obstacle[1]} ({obstacle[0]})")
        route = Route(toolchain, item.unit.with_default_level("Oz"))
        shipper = Shipper(engine, route, settings.objective, item.name, scratch)
        facts = shipper.program.facts
        if 2 * facts.optnone_functions > facts.functions:
            log.warning(
                "%s: its functions are marked optnone, as -O0 leaves them, so passes skip them; "
                "make tunable IR with: clang -Oz -Xclang -disable-llvm-passes -S -emit-llvm",
                item.name,
            )
        output = item.output or _nominal_output(item, settings)
        form = output.suffix.lower()
        generates_code = form not in arguments.IR_SUFFIXES
        strategy = self.strategy(toolchain.major, shipper.program, generates_code=generates_code)
        stop = Stop(start + (settings.budget or float("inf")), (self.interrupted,))
        tuner = Tuner(
            shipper, lambda until: engine.evaluator(settings.objective, until), strategy, stop
        )
        tuner.run(time.monotonic() - start + _SHIPPING_OVERHEAD_S)

        recipe, cost = (
            (tuner.best.recipe, tuner.best.cost) if tuner.best else (None, shipper.baseline)
        )
        if item.output:
            if recipe and (cost := shipper.rebuilt_cost(recipe)) >= shipper.baseline:
                recipe, cost = None, shipper.baseline
            shipper.write(recipe, item.output)
        shown: Recipe | None = shipper.resolved(recipe)
        path = str(output.absolute() if item.unit.directory else output)
        return Tuned(
            input=item.name,
            output=str(item.output) if item.output else None,
            objective=settings.objective,
            llvm=toolchain.version,
            baseline=shipper.baseline,
            tuned=cost,
            fell_back=recipe is None,
            pipeline=pipeline.pipeline_text(shown.genes, toolchain.major, facts.needs_lowering)
            if shown
            else None,
            replay=shipper.route.replay(shown, facts.needs_lowering, path, form),
            evaluations=tuner.ledger.evaluations,
            failures=tuner.ledger.failures,
            seconds=round(time.monotonic() - start, 3),
        )


def _nominal_output(item: Input, settings: Settings) -> Path:
    """The file that the replay commands write, where the user asked for none."""
    source = Path(item.unit.source)
    keeps_form = item.unit.is_ir and settings.objective == "instcount"
    return Path(f"{source.stem.lstrip('-@')}.tuned{source.suffix.lower() if keeps_form else '.o'}")


def _tools(settings: Settings, inputs: Sequence[Input]) -> tuple[str, ...]:
    stays_ir = all(
        item.fault or (item.unit.is_ir and arguments.suffix(str(item.output)) not in (".o", ".s"))
        for item in inputs
    )
    is_ir_only = settings.objective == "instcount" and stays_ir
    return discovery.IR_TOOLS if is_ir_only else discovery.OBJECT_TOOLS


def tune(
    inputs: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    clang_flags: Sequence[str] = (),
    on_record: Callable[[Tuned | Failed], None] = lambda record: None,
    progress: Progress = silent,
    **options: Any,
) -> list[Tuned | Failed]:
    """Return a record for each input, in order. `options` are settings, such as `top=10`.

    On Ctrl-C the inputs in progress are written with their best so far and passed to `on_record`,
    and then KeyboardInterrupt is raised.
    """
    settings = config.load(options)
    run = Run(settings)
    items = gather(inputs, output, clang_flags)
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
    with open_engine(settings, discovery.select(settings.llvm, _tools(settings, items))) as engine:
        threads = ThreadPoolExecutor(min(engine.slots, _INPUTS_PER_LOCAL_CORE * settings.slots))
        futures: list[Future[Tuned | Failed]] = []
        try:
            progress("tuning", 0, len(items))
            futures.extend(threads.submit(run.tune, engine, item) for item in items)
            for future in futures:
                report(future.result())
        except KeyboardInterrupt:
            started = [future for future in futures[len(records) :] if not future.cancel()]
            run.interrupted.set()
            for future in started:
                report(future.result())
            raise
        finally:
            run.interrupted.set()
            threads.shutdown(wait=False, cancel_futures=True)
    return records
