"""`grace advise`: rebuilds under plain flags, and says what each saves."""

import logging
import math
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from grace import config
from grace.cc import wanted
from grace.cc.compiler import identify
from grace.core.errors import InputError, UsageError
from grace.core.progress import Progress, silent
from grace.core.scratch import scratch_folder
from grace.exclusion import Exclusion
from grace.inputs import StrPath
from grace.project.archive import Archive
from grace.project.artifact import Gauge
from grace.project.cargo import is_cargo_build
from grace.project.environment import launcher_environment
from grace.project.project import conduct
from grace.project.site import BuildCommands, Site, claiming
from grace.project.tips import Tip, UsualCommands
from grace.routes.step import Step
from grace.toolchain import elf
from grace.toolchain.elf import Elf, is_elf

COMBINATION = "best combination"
# The shares of a budget by which the single tips, and then their combinations, must be done.
_SINGLES_SHARE, _COMBINING_SHARE = 0.5, 0.8
_LAUNCHER_BUILDS, _LEAST_LAUNCHER_S = 30, 8
# A tip that costs more than this alone is not tried on top of others.
_WORST_ALONE = 1.003
_USUAL_SECTION = re.compile(
    r"\.(s?(ro)?data|s?bss|t(ext|data|bss)|got|plt|rel|eh_frame|gcc_except|ARM\.|tm_clone|note|gnu"
    r"|hash|init_array|interp).*"
)

log = logging.getLogger(__name__)


class Advice(msgspec.Struct, frozen=True):
    """The artifact's flash without these flags and with them. `caution` says what they give up.

    `with_launcher` is the flash after a short search on top, for the best combination alone.
    """

    name: str
    compile_flags: list[str]
    link_flags: list[str]
    baseline: int
    tuned: int
    caution: str | None = None
    with_launcher: int | None = None


class _Built(NamedTuple):
    flash: int
    caution: str | None


class _Adviser:
    """Making one builds and tests with no flag added."""

    def __init__(self, site: Site, artifact: Path, settings: config.Settings) -> None:
        self._site = site
        self._artifact = artifact
        self._flags: tuple[list[str], list[str]] | None = ([], [])
        site.session.ask_for(wanted.PLAIN)
        site.build_untuned()
        self._outputs = dict(site.outputs)
        # One command may both compile and link.
        compiles = [w for w in site.outputs.values() if not w.is_link] or [*site.outputs.values()]
        if not compiles:
            raise InputError(
                "the build never ran clang through the launcher: it is up to date, or it names its "
                "own compiler. Make it start afresh and use $CC, as in --build 'make CC=\"$CC\"' "
                "--clean 'make clean'"
            )
        links = site.links
        self.usual = UsualCommands(
            compiles, links.get(artifact.absolute()) or next(iter(links.values()), None)
        )
        toolchain, _ = identify(Step("compile", "", self.usual.flags, None, self.usual.compiler))
        self._gauge = Gauge(artifact, toolchain)
        self.baseline = self._gauge.read().flash
        self._sections = self._special_sections()
        site.check_untuned()
        has_exclusions = Exclusion(settings).is_in_force_at(artifact)
        self.tips = [
            _heeding_exclusions(t) if has_exclusions else t for t in self.usual.tips(toolchain)
        ]

    def _special_sections(self) -> set[str]:
        data = self._artifact.read_bytes()
        sections = Elf(data).sections if is_elf(data) else []
        stored = (s.name for s in sections if s.flags & elf.ALLOC and s.size)
        return {name for name in stored if not _USUAL_SECTION.fullmatch(name)}

    def rebuild(self, tips: Sequence[Tip]) -> bool:
        """Whether it builds. Only the links run again, if no compile has other flags."""
        site, flags = self._site, self.usual.flags_of(tips)
        compiles_too = not self._flags or flags[0] != self._flags[0]
        stale = {path for path, written in self._outputs.items() if written.is_link or compiles_too}
        site.session.add_flags(*flags)
        self.remove(stale)
        status = site.build().status
        if status == 0 and not stale <= site.written:
            site.clean()
            status = site.build().status
        if status == 0 and not stale <= site.written:
            raise InputError(
                f"the build did not write {min(stale - site.written)} again; give --clean a "
                "command that makes it start afresh"
            )
        self._flags = flags if status == 0 else None
        return status == 0 and site.is_linked

    def remove(self, outputs: set[Path] | None = None) -> None:
        for path in self._outputs if outputs is None else outputs:
            path.unlink(missing_ok=True)
        self._flags = None

    def measure(self, tips: Sequence[Tip], to_beat: int) -> _Built | None:
        """None if it fails. The tests run only where it is smaller than `to_beat`."""
        names = " with ".join(tip.name for tip in reversed(tips))
        tell = log.warning if len(tips) == 1 else log.debug
        if not self.rebuild(tips):
            tell("%s: left out, since the build fails", names)
            return None
        flash = self._gauge.read().flash
        lost = sorted(self._sections - self._special_sections())
        if flash < to_beat and (checked := self._site.check()) and checked.status != 0:
            tell("%s: left out, since --check fails", names)
            return None
        cautions = [tip.caution for tip in tips]
        cautions += [f"the image loses its section {name}" for name in lost[:1]]
        return _Built(flash, next(filter(None, cautions), None))

    def advice(self, name: str, tips: Sequence[Tip], built: _Built) -> Advice:
        return Advice(name, *self.usual.flags_of(tips), self.baseline, *built)


def _heeding_exclusions(tip: Tip) -> Tip:
    is_bold = tip.option or "-flto" in tip.compile_flags
    return tip._replace(caution="it changes the excluded sources too") if is_bold else tip


def _combined(
    adviser: _Adviser, alone: dict[Tip, _Built], deadline: float, progress: Progress
) -> tuple[list[Tip], _Built]:
    """From the best tip on, each is kept if it saves on top of those before it."""
    hopeful = [
        t for t, b in alone.items() if not b.caution and b.flash < _WORST_ALONE * adviser.baseline
    ]
    chosen: list[Tip] = []
    best = _Built(adviser.baseline, None)
    for done, tip in enumerate(sorted(hopeful, key=lambda tip: alone[tip].flash)):
        progress("combining flags", done, len(hopeful))
        if chosen and time.monotonic() > deadline:
            log.warning("the budget ran out with %d flags not yet combined", len(hopeful) - done)
            break
        built = adviser.measure([*chosen, tip], best.flash) if chosen else alone[tip]
        if built and not built.caution and built.flash < best.flash:
            chosen, best = [*chosen, tip], built
    return chosen, best


def _with_launcher(
    site: Site, archive: Archive, settings: config.Settings, artifact: Path, progress: Progress
) -> int | None:
    try:
        project = conduct(site, settings, archive, artifact, progress=progress)
    except InputError as error:
        log.warning("the launcher cannot add to that: %s", error)
        return None
    return project.artifact.tuned if project.artifact else None


def advise(
    build: str,
    *,
    artifact: StrPath,
    clean: str | None = None,
    check: str | None = None,
    on_record: Callable[[Advice], None] = lambda record: None,
    progress: Progress = silent,
    **options: Any,
) -> list[Advice]:
    """Run in the current folder, and leave the build untuned. `options` are settings.

    The last record is the best combination of the flags that have no caution.
    """
    start, settings = time.monotonic(), config.load(options).for_builds("size")
    budget_s, records = settings.budget or math.inf, []

    def report(record: Advice) -> None:
        records.append(record)
        on_record(record)

    if is_cargo_build(build):
        raise UsageError("advise tries clang's flags; for a Cargo build, use `grace project`")
    with claiming(Path.cwd()), scratch_folder() as scratch:
        commands = BuildCommands(build, clean, check, (), settings.command_seconds)
        environment, archive = launcher_environment(settings, build), Archive(scratch / "lock")
        site = Site(commands, environment, archive.path, scratch / "plain")
        progress("building untuned", 0, 1)
        adviser = _Adviser(site, Path(artifact), settings)
        try:
            alone = {}
            for done, tip in enumerate(adviser.tips):
                progress("trying flags", done, len(adviser.tips))
                if time.monotonic() > start + _SINGLES_SHARE * budget_s and done:
                    log.warning(
                        "the budget ran out with %d flags untried", len(adviser.tips) - done
                    )
                    break
                if built := adviser.measure([tip], adviser.baseline):
                    alone[tip] = built
                    report(adviser.advice(tip.name, [tip], built))
            chosen, best = _combined(adviser, alone, start + _COMBINING_SHARE * budget_s, progress)
            left_s = start + budget_s - time.monotonic() - site.seconds
            search_s = min(left_s, max(_LEAST_LAUNCHER_S, _LAUNCHER_BUILDS * site.seconds))
            tuned = None
            if search_s > 0:
                adviser.remove()
                tuning = Site(commands, environment, archive.path, scratch / "tuned")
                tuning.session.add_flags(*adviser.usual.flags_of(chosen))
                short = msgspec.structs.replace(settings, budget=search_s, max_slowdown=None)
                tuned = _with_launcher(tuning, archive, short, Path(artifact), progress)
            progress("building untuned again", 0, 1)
            adviser.rebuild([])
        except BaseException:
            adviser.remove()
            raise
        finally:
            site.remove_oversized()
    combination = adviser.advice(COMBINATION, chosen, best)
    report(msgspec.structs.replace(combination, with_launcher=tuned))
    return records
