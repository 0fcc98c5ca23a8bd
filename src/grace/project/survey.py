"""What a profile says of a build: the work that each unit does, and which may be built with it."""

import functools
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import msgspec

from grace.building.builder import Executor
from grace.building.coverage import Coverage, coverage_of
from grace.building.profiling import Instrumentable, options_for, take_profile
from grace.core import reasons
from grace.core.errors import CommandFailed
from grace.core.shell import Finished
from grace.lock import Key, LockEntry
from grace.project.campaign import Campaign
from grace.project.outcome import HotFunction
from grace.project.serving import bare_entry
from grace.project.standings import Standings
from grace.toolchain.model import Toolchain

_FUNCTIONS_REPORTED = 10
_LEAST_REPORTED = 0.005

log = logging.getLogger(__name__)


class ProfileSurvey(NamedTuple):
    """`profile` is the one that this run took, and the `entries` build with that alone.

    `with_options` are the same, with the options under which a profile gains most.
    """

    profile: bytes | None
    coverages: dict[Key, Coverage]
    entries: dict[Key, LockEntry]
    with_options: dict[Key, LockEntry]

    @property
    def hot_functions(self) -> list[HotFunction]:
        total = sum(coverage.total_work for coverage in self.coverages.values()) or 1
        functions = (
            HotFunction(name, key.source, round(work / total, 4))
            for key, coverage in self.coverages.items()
            for name, work in coverage.work.items()
            if work >= _LEAST_REPORTED * total
        )
        return sorted(functions, key=lambda function: -function.share)[:_FUNCTIONS_REPORTED]


def survey(campaign: Campaign, standings: Standings) -> ProfileSurvey:
    """Take a profile, unless the build brings its own. The tree must then be built again."""
    build = campaign.build
    keys = [unit.key for unit in (*build.compiles, *build.lto_compiles)]
    routes = {key: standings.route(key) for key in keys}

    def brings_one(key: Key) -> bool:
        return bool(routes[key].intent(Executor(routes[key])).profile)

    def coverage(key: Key) -> Coverage | None:
        try:
            return coverage_of(standings.route(key, digest) if digest else routes[key])
        except (CommandFailed, OSError) as error:
            log.warning("%s: left without the profile: %s", key.source, error)
            return None

    with ThreadPoolExecutor(campaign.tuning.settings.slots) as threads:
        own = [key for key, has in zip(keys, threads.map(brings_one, keys), strict=True) if has]
        profile = None
        if keys and not own:
            profile = _profile_of(campaign, routes[keys[0]].toolchain)
        digest = standings.add_profile(profile) if profile else ""
        keys = keys if profile else own
        found = zip(keys, threads.map(coverage, keys), strict=True)
        # A unit that never ran would be optimised for size, and slow any other use of it.
        coverages = {key: covered for key, covered in found if covered and covered.total_work}
    entries = {}
    for key, covered in coverages.items() if profile else ():
        if covered.has_named_sections:
            reason = reasons.PROFILE_MOVES_CODE
            log.warning("%s: left without the profile: %s. %s", key.source, reason, reason.advice)
        elif key not in campaign.suspects:
            entry = bare_entry(key, routes[key], 0)
            entries[key] = msgspec.structs.replace(
                entry, profile=digest, unprofiled=covered.unknown
            )
    with_options = {
        key: msgspec.structs.replace(entry, profile_options=options_for(routes[key]))
        for key, entry in entries.items()
    }
    return ProfileSurvey(profile, coverages, entries, with_options)


def _profile_of(campaign: Campaign, toolchain: Toolchain) -> bytes | None:
    """The build's outputs are gone afterwards."""
    site = campaign.build.site

    def build(for_compiles: list[str], for_links: list[str]) -> Finished:
        site.discard_outputs()
        with site.session.adding(for_compiles, for_links):
            return site.build()

    run = functools.partial(site.workload, site.commands.limit_s)
    program = Instrumentable("a program that the build links through $CC", build, run)
    with site.session.passing_through():
        try:
            return take_profile(program, toolchain, campaign.scratch)
        finally:
            site.discard_outputs()
