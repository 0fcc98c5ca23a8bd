"""The standings of a run for speed: the entries that have won so far, and builds on top of them."""

import tempfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from grace import lock
from grace.building.unit import Unit
from grace.core.catalogue import Genes
from grace.core.errors import CommandFailed, InputError
from grace.core.files import write_atomically
from grace.core.recipe import Candidate, Recipe
from grace.lock import Key, LockEntry
from grace.project.campaign import Campaign
from grace.project.serving import bare_entry, entry_of, route_of
from grace.project.tuned_build import Timing, TunedBuild
from grace.records import Failed
from grace.routes.profile import reading_flags
from grace.routes.route import Route
from grace.toolchain.objects import code_digest


class Standings:
    """`units` are those that are loaded, and `faults` says why one could not be."""

    def __init__(self, campaign: Campaign, timing: Timing) -> None:
        self.kept: dict[Key, LockEntry] = {}
        self.units: dict[Key, Unit] = {}
        self.faults: dict[Key, Failed] = {}
        self._campaign = campaign
        self._timing = timing

    def profile_file(self, digest: str) -> Path:
        """Where the launchers find it until it is locked."""
        name = lock.profile_path(self._campaign.archive.path, digest).name
        return self._campaign.build.site.session.folder / name

    def add_profile(self, data: bytes) -> str:
        """Returns its digest."""
        write_atomically(self.profile_file(digest := lock.profile_digest(data)), data)
        return digest

    def route(self, key: Key, profile: str = "", options: Genes = ()) -> Route:
        """With the profile of that digest, read under these options."""
        route = route_of(self._campaign.build.units[key])
        if not profile or route.is_whole_program:
            return route
        return route.with_flags(reading_flags(str(self.profile_file(profile)), options))

    def profile_of(self, key: Key) -> str:
        """A link is built with the profile that any of its compiles may have read."""
        build = self._campaign.build
        is_link = build.units[key].route_type.is_whole_program
        keys = [unit.key for unit in build.lto_compiles] if is_link else [key]
        return max((self.kept[k].profile for k in keys if k in self.kept), default="")

    def load(self, key: Key) -> Unit | None:
        """As it is kept. A link reads the objects that stand in the tree."""
        campaign, name = self._campaign, key.source
        if key not in self.units and key not in self.faults:
            options = self.kept[key].profile_options if key in self.kept else ()
            route, tuning = self.route(key, self.profile_of(key), options), campaign.tuning
            built = campaign.build.site.session.offered(key, self.kept.get(key))
            plain = built.read_bytes() if built.exists() else None
            terms = replace(tuning.terms, supplied=campaign.build.images.supplied, plain=plain)
            engine, folder = (
                campaign.engine(route.toolchain),
                tempfile.mkdtemp(dir=campaign.scratch),
            )
            try:
                unit = Unit.load(engine, route, tuning.objective, name, Path(folder), terms)
                self.units[key] = unit
            except (InputError, CommandFailed) as error:
                self.faults[key] = Failed(name, str(InputError.about(name, error)))
        return self.units.get(key)

    def entry(self, key: Key, recipe: Recipe) -> LockEntry:
        """With no costs yet."""
        entry = entry_of(key, self.units[key], 0, Candidate(recipe, 0))
        kept = self.kept.get(key, entry)
        return msgspec.structs.replace(
            entry,
            profile=self.profile_of(key),
            unprofiled=kept.unprofiled,
            profile_options=kept.profile_options,
        )

    def build_with(self, keys: Collection[Key], recipe: Recipe) -> TunedBuild:
        """With `recipe` for these units, on top of the winners so far."""
        entries = {key: self.entry(key, recipe) for key in keys}
        for key, entry in entries.items():
            self._campaign.build.offer(key, entry, self.units[key].builder.file(recipe))
        return self.build(self.kept | entries)

    def build_with_draft(self, key: Key, recipe: Recipe, draft: Path) -> TunedBuild:
        """The same with an object that only stands for the recipe."""
        entry = self.kept.get(key) or bare_entry(key, self.units[key].route, 0)
        entry = msgspec.structs.replace(entry, recipe=recipe, code=code_digest(draft.read_bytes()))
        self._campaign.build.offer(key, entry, draft)
        return self.build(self.kept | {key: entry})

    def build(self, entries: Mapping[Key, LockEntry], also: Collection[Key] = ()) -> TunedBuild:
        return TunedBuild(self._campaign.build, entries.values(), self._timing, also=also)
