"""Tunes a build for size: first its compiles, then its LTO links on top of them."""

import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from grace import gates
from grace.building.builder import Builder
from grace.building.unit import Terms, Unit
from grace.cc.session import Served
from grace.core.errors import CommandFailed, InputError
from grace.core.recipe import Recipe
from grace.core.stack import Usage
from grace.lock import Key, LockEntry
from grace.project import prelink
from grace.project.campaign import Campaign, Harvest
from grace.project.judge import Judge
from grace.project.rounds import Rounds
from grace.project.serving import route_of
from grace.records import Failed, Tuned
from grace.toolchain.objects import code_digest

# What a replay takes beyond the untuned step, in such steps; and a margin on all that is held back.
_REPLAY_EXTRA, _MARGIN = 1.2, 1.1
# Deciding all inlining at the link wins back about this much of a worse start.
_WORST_START = 1.015


class _SizeCampaign:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._timing = campaign.timing() if campaign.build.site.commands.run else None
        self._judge = Judge(campaign, self._timing)
        self._entries: dict[Key, LockEntry] = {}
        self._records: list[Tuned | Failed] = []

    def run(self) -> Harvest:
        campaign, judge = self._campaign, self._judge
        terms_of, links = self._terms_of_compiles(), self._links()
        units = [unit for unit in campaign.build.compiles if unit.key in terms_of]
        if not units and not links:
            raise InputError("--artifact holds none of the code that the launcher compiled")
        tuned = {unit.key for unit in (*units, *links)}
        coding = (*campaign.build.compiles, *campaign.build.lto_links)
        idle = [unit for unit in coding if unit.key not in tuned]
        self._keep_locked(idle)
        share = sum(u.seconds for u in units) / sum(u.seconds for u in (*units, *links))
        self._tune(units, terms_of, share)
        if links:
            self._tune_links(links)
        speedup = judge.approved.speedup() if judge.approved else None
        self._install_kept()
        deferred = [entry for entry in judge.kept if entry.key not in self._entries]
        outside = tuple(unit.key.source for unit in idle)
        return Harvest([*self._entries.values(), *deferred], self._records, speedup, outside)

    def _keep_locked(self, units: Iterable[Served]) -> None:
        """This run does not tune them, so they ship as the lock file has them."""
        campaign = self._campaign
        for entry in filter(None, (campaign.archive.entry_for(u, campaign.build) for u in units)):
            self._entries[entry.key] = entry
            campaign.build.inherited.add(entry.key)
            self._judge.kept += [entry] * bool(entry.recipe)

    def _install_kept(self) -> None:
        if self._timing:
            self._timing.snapshots.restore()
        self._campaign.build.install(self._judge.kept)

    def _deadline(self, units: list[Served], share: float) -> float:
        build, end = self._campaign.build, self._campaign.stop.deadline
        if self._timing:
            end = self._timing.clock.leaving_time_to_compare(self._campaign.stop).deadline
        now = time.monotonic()
        return (
            now
            + (end - now) * share
            - _MARGIN * (self._rebuilding_s(units) + build.site.check_seconds)
        )

    def _rebuilding_s(self, units: list[Served]) -> float:
        """The time of the builds that follow the search of these units."""
        build = self._campaign.build
        own_s, all_s = (sum(u.seconds for u in some) for some in (units, build.units.values()))
        whole_s = all_s if units[0].route_type.is_rebuilt_alone else build.site.seconds
        extra_s = _REPLAY_EXTRA * own_s / max(1, all_s / whole_s)
        judged_s = whole_s * own_s / all_s + extra_s
        if not any(unit.step.side_outputs for unit in build.units.values()):
            return judged_s
        # Dependency files name the lock file, so all is built once more. Only objects are kept.
        return judged_s + whole_s + extra_s * units[0].route_type.is_whole_program

    def _terms_of_compiles(self) -> dict[Key, Terms]:
        """For each unit that counts: its untuned object, and which of its sections count."""
        build, gauge, terms = (
            self._campaign.build,
            self._campaign.gauge,
            self._campaign.tuning.terms,
        )
        units = build.compiles
        # The build may have moved, stripped or overwritten an object since.
        objects = {u.key: u.output.read_bytes() for u in units if u.output.is_file()}
        objects = {
            k: data for k, data in objects.items() if code_digest(data) == build.units[k].code
        }
        terms = replace(terms, supplied=build.images.supplied)
        terms_of = {unit.key: replace(terms, plain=objects.get(unit.key)) for unit in units}
        if gauge:
            collects = any(
                "-gc-sections" in " ".join(link.flags) for link in build.site.links.values()
            )
            needed = gauge.needed(objects, collects=collects)
            for key in objects:
                if key in needed:
                    terms_of[key] = replace(terms_of[key], needed=needed[key])
                else:
                    del terms_of[key]
        return terms_of

    def _links(self) -> list[Served]:
        links, gauge = self._campaign.build.lto_links, self._campaign.gauge
        # The artifact may also be a stripped or renamed copy of what a link wrote.
        named = [link for link in links if gauge and link.output.samefile(gauge.path)]
        return named or links

    def _tune_links(self, links: list[Served]) -> None:
        campaign = self._campaign
        self._install_kept()
        terms = campaign.tuning.terms
        terms_of = {link.key: replace(terms, plain=link.output.read_bytes()) for link in links}
        compiles: list[LockEntry] = []
        link = links[0]
        # A change to the compiles reaches every image.
        is_alone = len(links) == 1 and (campaign.gauge or len(campaign.build.site.links) == 1)
        if is_alone and campaign.build.lto_compiles:
            compiles, terms_of[link.key] = self._defer_to(link, terms_of[link.key])
        self._tune(links, terms_of, 1, compiles)

    def _defer_to(self, link: Served, terms: Terms) -> tuple[list[LockEntry], Terms]:
        """The compiles that now leave their passes to the link, and its terms after that."""
        campaign = self._campaign

        def plain_link() -> Builder:
            folder = Path(tempfile.mkdtemp(dir=campaign.scratch))
            return Builder(route_of(link), folder, "", needs_lowering=False)

        def links_alike() -> bool:
            linkage = plain_link().evidence(None).linkage
            return bool(own.linkage and linkage and not any(own.linkage.breaches(linkage)))

        try:
            own = (builder := plain_link()).evidence(None)
            usage = Usage(builder.call_graph(None), builder.frames(None))
        except (CommandFailed, OSError):  # the search will meet the same fault, and report it
            return [], terms
        deferred = replace(terms, evidence=own, stack=usage, is_deferred=True)
        compiles = prelink.defer(
            campaign.build,
            self._judge.kept,
            lambda: links_alike() and self._starts_well(link, deferred),
        )
        return compiles, replace(deferred, is_deferred=bool(compiles))

    def _starts_well(self, link: Served, terms: Terms) -> bool:
        """Passes that see the whole program at once can inline far worse than the compiles did."""
        campaign, route = self._campaign, route_of(link)
        engine, folder = campaign.engine(route.toolchain), tempfile.mkdtemp(dir=campaign.scratch)
        objective = campaign.tuning.objective
        try:
            unit = Unit.load(engine, route, objective, link.key.source, Path(folder), terms)
            standard = Recipe(unit.standard)
            is_near = unit.cost(standard) <= _WORST_START * unit.cost(None)
            return is_near and not gates.judge_unit(unit, standard)
        except (InputError, CommandFailed):
            return False

    def _tune(
        self,
        units: list[Served],
        terms_of: dict[Key, Terms],
        share: float,
        along_with: Sequence[LockEntry] = (),
    ) -> None:
        """With that `share` of the time that is left."""
        if not units:
            return
        campaign, judge, site = self._campaign, self._judge, self._campaign.build.site
        deadline = self._deadline(units, share)
        rounds = Rounds(campaign, units, terms_of)
        rounds.run(deadline, lambda: judge.missing_bytes(rounds.searches, along_with))
        searches = {s.served.key: s for s in rounds.searches if s.served.key not in rounds.faults}
        self._keep_locked(unit for unit in units if unit.key in rounds.faults)
        trimming_ends = campaign.stop.deadline - site.seconds - site.check_seconds
        entries = judge.admit(list(searches.values()), campaign.suspects, trimming_ends, along_with)
        self._entries |= entries
        self._records += [
            searches[key].record(entries[key])
            if key in searches
            else Failed(key.source, str(rounds.faults[key]))
            for key in (unit.key for unit in units)
        ]


def tune_for_size(campaign: Campaign) -> Harvest:
    return _SizeCampaign(campaign).run()
