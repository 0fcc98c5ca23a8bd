"""`grace.compare_methods`: every method on every program of some suites."""

import hashlib
import logging
import random
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast, get_args

from threadpoolctl import threadpool_limits

from grace import config, objectives
from grace.bench import models, registry, summary
from grace.bench.contest import Contest, Entrant, SuiteProgram
from grace.bench.journal import Benched, Journal, Protocol, Setup
from grace.bench.report import write_report
from grace.core.errors import InputError, UsageError
from grace.core.files import check_writable
from grace.core.progress import Progress, silent
from grace.core.trial import Stop
from grace.engine.opening import open_engine, select_toolchain
from grace.inputs import StrPath, gather
from grace.records import Failed
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import usable_genes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """`records` has each method's better encoding, on the programs that every method finished."""

    setup: Setup
    records: list[Benched]
    standings: list[summary.Standing]
    failed: list[Failed]


def _subjects(folder: Path, per_suite: int | None, max_bytes: int | None) -> list[SuiteProgram]:
    """A sample depends on the files alone, so it is the same for every method and seed."""
    suites = (
        sorted(p for p in folder.iterdir() if p.is_dir() and p.name[0] != ".")
        if folder.is_dir()
        else []
    )
    subjects = []
    for suite in suites:
        paths = [item.file.path for item in gather(suite, None, ()) if not item.fault]
        paths = [path for path in paths if not max_bytes or path.stat().st_size <= max_bytes]
        if per_suite:
            paths = sorted(random.Random(suite.name).sample(paths, min(per_suite, len(paths))))
        if not paths:
            log.warning("%s: holds no program to tune", suite)
        for path in paths:
            name = path.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()
            subjects.append(
                SuiteProgram(name, path, hashlib.sha256(path.read_bytes()).hexdigest()[:16])
            )
    if not subjects:
        raise UsageError(
            f"{folder}: each suite is a subfolder of .ll or .bc files, and it has none"
        )
    return subjects


def _entrants(
    names: Sequence[str] | None, folder: Path | None, setup: Setup, toolchain: Toolchain
) -> list[Entrant]:
    genes = usable_genes(toolchain, objectives.find(setup.objective).aim, setup.passes)
    folder = folder or models.shipped_folder(setup.objective, genes)
    if not names:
        trained = [n for n in registry.LEARNED if folder and models.path_of(folder, n).is_file()]
        names = [n for n in registry.BUILT_IN if n in trained or n not in registry.LEARNED]
        if untrained := [name for name in registry.LEARNED if name not in trained]:
            log.warning("leaving out %s, which need --models", ", ".join(untrained))
    entrants = []
    for name in dict.fromkeys(n.lower() if n.lower() in registry.BUILT_IN else n for n in names):
        method = registry.find(name)
        model = models.read_model(folder, name, method, setup.objective, genes)
        entrants += [Entrant(name, method, encoding, model) for encoding in method.encodings]
    return entrants


def compare_methods(
    suites: StrPath,
    output: StrPath | None = None,
    *,
    methods: Sequence[str] | None = None,
    evaluations: int = 100,
    protocol: str = "sound",
    models: StrPath | None = None,
    per_suite: int | None = None,
    max_bytes: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Compare methods. `output` gets the records and a report. `options` are settings."""
    protocol = protocol.strip().lower()
    if protocol not in get_args(Protocol):
        raise UsageError(f"--protocol must be sound or paper, not {protocol!r}")
    if min(n for n in (evaluations, per_suite, max_bytes) if n is not None) < 1:
        raise UsageError("--evaluations, --per-suite and --max-bytes must be positive")
    tier = "unsound" if protocol == "paper" else "stable"
    settings = config.load(options, defaults={"objective": "instcount", "passes": tier})
    objective = objectives.find(settings.objective)
    if objective.is_timed:
        raise UsageError("suites have no workload to time; use instcount, size or cycles")
    if protocol == "sound" and settings.passes == "unsound":
        raise UsageError("the sound protocol admits no unsound passes; use --protocol paper")
    subjects = _subjects(Path(suites), per_suite, max_bytes)
    tools: tuple[str, ...] = ("opt", *objective.tools)
    if objective.measures_object or not all(
        Path(s.name).suffix.lower() in (".ll", ".bc") for s in subjects
    ):
        tools += ("clang",)
    only_reads = objective.counts_instructions and "clang" not in tools
    toolchain = select_toolchain(settings, tools, only_reads=only_reads)
    setup = Setup(
        objective=settings.objective,
        protocol=cast(Protocol, protocol),
        passes=settings.passes,
        llvm=toolchain.version,
        evaluations=evaluations,
        seed=settings.seed,
        mcpu=settings.mcpu,
    )
    entrants = _entrants(methods, Path(models) if models else None, setup, toolchain)
    folder = Path(output) if output else None
    if folder:
        check_writable(folder / "report.html")
    contest = Contest(settings, setup, toolchain, Stop(events=(threading.Event(),)))
    everything, failed = _play(contest, entrants, subjects, Journal(folder, setup), progress)
    records = summary.better_encodings(everything)
    standings = summary.standings(records, everything)
    if folder and records:
        progress("writing the report", 0, 1)
        note = f"a fixed sample of {len(subjects)} programs" if per_suite or max_bytes else ""
        write_report(folder, contest, subjects, everything, standings, failed, note)
    return Comparison(setup, records, standings, failed)


def _play(
    contest: Contest,
    entrants: Sequence[Entrant],
    subjects: Sequence[SuiteProgram],
    journal: Journal,
    progress: Progress,
) -> tuple[list[Benched], list[Failed]]:
    failed: dict[str, Failed] = {}

    def play(entrant: Entrant, subject: SuiteProgram) -> Benched | None:
        record = journal.find(entrant.name, entrant.encoding, subject.name, subject.digest)
        if record or subject.name in failed:
            return record
        try:
            record = contest.run(entrant, subject)
        except InputError as error:
            failed[subject.name] = Failed(subject.name, str(error))
            return None
        if not contest.stop.reached():
            journal.add(record)
        return record

    slots = contest.settings.slots
    if contest.settings.scheduler:
        with open_engine(contest.settings, contest.toolchain) as engine:
            slots = engine.slots
    records = []
    with threadpool_limits(1), ThreadPoolExecutor(slots) as threads:
        futures = [threads.submit(play, e, subject) for subject in subjects for e in entrants]
        try:
            for done, future in enumerate(futures):
                progress("comparing", done, len(futures))
                records.append(future.result())
        except BaseException:
            contest.stop.events[0].set()
            threads.shutdown(cancel_futures=True)
            raise
    finished = [record for record in records if record and record.program not in failed]
    return finished, [failed[name] for name in sorted(failed)]
