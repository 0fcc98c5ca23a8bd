"""The user's build as a set of units, any of which can be rebuilt from a lock entry."""

import logging
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from grace import routes
from grace.cc import stats
from grace.cc.session import Served
from grace.core import arguments, reasons
from grace.core.errors import InputError
from grace.core.reasons import Reason
from grace.core.shell import Finished
from grace.lock import Key, LockEntry, write_lock
from grace.objectives.objective import Objective
from grace.project import cargo
from grace.project.images import Images
from grace.project.site import Site
from grace.routes.compile import OBJECTIVES
from grace.toolchain.objects import code_digest

# The verdicts of the untuned build on its units.
_SERVED = (reasons.NOT_LOCKED, reasons.LTO_COMPILE, reasons.LOCKED_UNTUNED)
_OF_LTO_LINKS = (
    *(reasons.LINK_NOT_ELF, reasons.LINK_WITHOUT_LLD),
    *(reasons.THIN_LTO_LINK, reasons.UNUSUAL_LINK),
)

log = logging.getLogger(__name__)


def untuned_entry(unit: Served) -> LockEntry:
    """It keeps the launcher from taking the entry of a like unit for the nearest."""
    kind = unit.route_type.lock_kinds[unit.step.objective]
    return LockEntry("", "", "", "", "", baseline=0, tuned=0, kind=kind).under(unit.key)


class Build:
    """`standing` are the entries of the other objective, which stay in force.

    Of those, the build has `used` some. `passed_over` has the verdict on each step that is no unit.
    `reports` has each unit's latest. The entries of the `inherited` units are an earlier run's.
    """

    def __init__(self, site: Site, objective: Objective, standing: Iterable[LockEntry]) -> None:
        self.site = site
        self.units: dict[Key, Served] = {}
        self.reports: dict[Key, Served] = {}
        self.used: set[Key] = set()
        self.inherited: set[Key] = set()
        self.passed_over: dict[str, Reason] = {}
        self.images = Images((), ())
        self._objective = objective
        self._standing = list(standing)
        self._session = site.session
        self._session.ask_for(*routes.lock_kinds(objective.name), *(e.kind for e in self._standing))
        self._objects: dict[Key, list[Path]] = {}
        self._dropped_links: list[str] = []
        self._of_the_tests: dict[Key, Served] = {}
        self._installed: dict[Key, LockEntry] = {}

    def survey(self, artifact: Path | None) -> None:
        """Build and test untuned, and learn the units and the images."""
        write_lock(self._session.lock, self._standing)
        if artifact:
            cargo.make_stale(artifact.absolute())
        self.site.build_untuned()
        self._learn_units()
        images = {*self.site.links, *([artifact.absolute()] if artifact else ())}
        self.images = Images(sorted(images), (unit.output for unit in self.compiles))
        self.site.check_untuned()

    def _learn_units(self) -> None:
        for served in self._session.collect():
            step = served.step
            if step.objective != self._objective.name:
                self.used.update(filter(None, [served.listed]))
            elif Path(step.locate(step.name)).is_file():
                self.units.setdefault(served.key, served)
                self._objects.setdefault(served.key, []).append(served.output)
        verdicts = stats.totals(str(self._session.stats))
        if reasons.EXCLUDED_LINK in verdicts or (
            (self.lto_links or self._objective.is_timed) and reasons.EXCLUDED_LTO in verdicts
        ):
            raise InputError(
                "a source that the settings exclude is compiled with -flto, so tuning the link "
                "would change it too; compile it with -fno-lto"
            )
        self._drop_links_of_other_code()
        self.passed_over = {
            name: verdict
            for name, verdict in stats.latest(str(self._session.stats)).items()
            if verdict not in _SERVED and verdict.id not in reasons.IN_ORDER
        }
        # For speed, a compile with -flto can still read a profile.
        if not (self.units if self._objective.is_timed else self.compiles or self.lto_links):
            raise InputError(self._why_nothing_was_seen())
        if self.lto_compiles and not self.lto_links:
            log.warning("%s", self._why_nothing_was_seen())

    def _drop_links_of_other_code(self) -> None:
        """A link is tuned only for the objective that its code is compiled for."""
        commands = [link.step.flags for link in self.lto_links]
        commands += [
            tuple(w.flags) for w in self.site.outputs.values() if arguments.lto_mode(w.flags)
        ]
        aims = {OBJECTIVES.get(arguments.level(flags) or "") for flags in commands}
        for link in () if self.lto_compiles or self._objective.name in aims else self.lto_links:
            if len(link.route_type.lock_kinds) > 1:
                self._dropped_links.append(self.units.pop(link.key).step.name)

    @property
    def compiles(self) -> list[Served]:
        """The steps that generate code for one part of the program."""
        coding = (unit for unit in self.units.values() if unit.route_type.has_module)
        return [unit for unit in coding if not unit.route_type.is_whole_program]

    @property
    def lto_compiles(self) -> list[Served]:
        return [unit for unit in self.units.values() if not unit.route_type.has_module]

    @property
    def lto_links(self) -> list[Served]:
        return [unit for unit in self.units.values() if unit.route_type.is_whole_program]

    def steps_of_the_tests(self) -> list[Served]:
        """Those that only `--check` has run so far. They are not tuned."""
        fresh = (s for s in self._session.collect() if s.step.objective == self._objective.name)
        self._of_the_tests |= {step.key: step for step in fresh if step.key not in self.units}
        return list(self._of_the_tests.values())

    def offer(self, key: Key, entry: LockEntry | None, built: Path) -> None:
        """For builds that are only timed: the launcher takes `built` for `entry`, and builds none.

        None stands for clang's own object, and an entry with no code for what was last built.
        """
        code = (entry.code or self.reports[key].code) if entry else self.units[key].code
        if built.is_file() and code_digest(built.read_bytes()) == code:
            shutil.copy(built, self._session.offered(key, entry))

    def withdraw(self, key: Key, entry: LockEntry | None) -> None:
        self._session.offered(key, entry).unlink(missing_ok=True)

    def withdraw_offers(self) -> None:
        self._session.withdraw_offers()

    def _why_nothing_was_seen(self) -> str:
        verdicts = stats.totals(str(self._session.stats))
        if cargo.is_cargo_build(self.site.commands.build):
            return cargo.why_nothing_is_tuned(verdicts, is_timed=self._objective.is_timed)
        others = ((reason, sums[0]) for reason, sums in verdicts.items() if reason not in _SERVED)
        seen = ", ".join(f"{reason} ({calls})" for reason, calls in others)
        levels, build_type = (
            ("-O2 or -O3", "Release") if self._objective.is_timed else ("-Os or -Oz", "MinSizeRel")
        )
        example = f"--build 'make CC=\"$CC\" CFLAGS={levels[-3:]}' --clean 'make clean'"
        if not verdicts:
            return (
                "the build never ran the launcher: it is up to date, or it names its own compiler. "
                f"Make it start afresh and use $CC, as in {example}"
            )
        if self._dropped_links:
            return (
                f"the build links {self._dropped_links[0]} with LTO, but the launcher saw no code "
                f"for it compiled with {levels}. Compile it so through $CC, or, if it is compiled "
                "so elsewhere, give the link that level too"
            )
        if self.units:
            advice = [reason.advice for reason in _OF_LTO_LINKS if reason in verdicts]
            usual = "Link through $CC, with -flto and either lld or GNU ld with LLVM's plug-in"
            return (
                "the build compiles with -flto, so only its link can tune that code; the launcher "
                f"saw none that it can tune ({seen or 'no link went through it'}). "
                f"{' '.join(advice) or usual}"
            )
        seen = seen or reasons.LTO_COMPILE.label
        return (
            f"the build has no tunable compile; the launcher passed through: {seen}. It needs "
            f"clang with -c and {levels}, as in {example}, or CMake's {build_type} build type"
        )

    def install(self, entries: Iterable[LockEntry], also: Collection[Key] = ()) -> Finished:
        """Rebuild with exactly `entries` tuned. Units in `also` are rebuilt even if unchanged."""
        wanted = {e.key: msgspec.structs.replace(e, failed_check=()) for e in entries if e.is_tuned}
        changed = {k for k in self.units if k in also or wanted.get(k) != self._installed.get(k)}
        listed = (wanted.get(key) or untuned_entry(unit) for key, unit in self.units.items())
        write_lock(self._session.lock, [*self._standing, *listed])
        self.steps_of_the_tests()
        self._delete(changed)
        self._installed = wanted
        built = self.site.build()
        missed = self._missed(changed) if built.status == 0 else []
        if missed and self.site.commands.clean:
            self.site.clean()
            built = self.site.build()
            missed = self._missed(changed) if built.status == 0 else []
        if missed:
            raise InputError(
                f"the build did not compile {missed[0].source} as asked, so its tests would prove "
                "nothing; give --clean a command that makes the build start afresh"
            )
        return built

    @property
    def is_replayed(self) -> bool:
        """Whether the launcher shipped every recipe that is installed."""
        asked = (k for k in self._installed if self.units[k].route_type.has_module)
        return all(self.reports[key].is_tuned for key in asked if key not in self.inherited)

    def _delete(self, keys: Iterable[Key]) -> None:
        # No build tool notices a changed pipeline, but all notice a missing object.
        for key in keys:
            for path in self._objects[key]:
                path.unlink(missing_ok=True)

    def abandon(self) -> None:
        """Leave behind no tuned object or image that the tests may not have seen."""
        self._delete(self._installed)
        if self._installed or self.site.commands.run:
            self.site.discard_links()
        self.site.remove_oversized()

    def _missed(self, keys: Collection[Key]) -> list[Key]:
        """A time stamp among its flags gives a unit another key in each build."""
        fresh = {r.listed: r for r in self._session.collect() if r.listed in self.units}
        self.reports |= {key: report for key, report in fresh.items() if key}
        return sorted(key for key in keys if key not in fresh)
