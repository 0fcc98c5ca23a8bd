"""The genes: passes and LLVM options, each with a tier and a spelling in every release.

A sequence stores gene names, never pipeline text, so one coreset serves every release and a
stored file can run nothing but what `catalogue.toml` lists.
"""

import functools
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, get_args

import msgspec

Tier = Literal["stable", "experimental", "unsound"]
TIERS: tuple[Tier, ...] = get_args(Tier)
Genes = tuple[str, ...]
# What options and specialised passes are for. An objective that has neither aim uses none of them.
Aim = Literal["size", "speed"]
OZ: Genes = ("default<Oz>",)
O3: Genes = ("default<O3>",)
MAX_LENGTH = 1000
LEGACY_MAJOR = 10  # its opt takes passes as flags


class Gene(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`kind` is a pass's adaptor, or for an option the tool that takes it: opt or codegen.

    GRACE itself applies an `attribute` or a `hint` to one function, so only a tail can hold those.
    """

    name: str
    kind: str
    cost: int = 0
    tier: Tier = "stable"
    since: int = 0
    until: int = 1000
    stand_in: str = ""
    flag: str = ""
    spelled: dict[str, str] = {}
    aliases: tuple[str, ...] = ()
    aims: tuple[Aim, ...] = ()
    needs_whole_program: bool = False
    needs_profile: bool = False
    comes_with_profile: bool = False
    shapes_subtarget: bool = False
    only_refines: bool = False
    targets: tuple[str, ...] = ()
    adds: tuple[str, ...] = ()
    removes: tuple[str, ...] = ()
    spares_assembly: bool = False
    reserves: tuple[str, ...] = ()
    odds: str = ""
    number: int = 0

    @property
    def is_option(self) -> bool:
        return self.kind in ("opt", "codegen")

    @property
    def is_edit(self) -> bool:
        return self.kind in ("attribute", "hint")

    @property
    def suits_a_tail(self) -> bool:
        return self.is_function_local or self.is_edit or self.kind == "opt"

    def is_offered(self, major: int, tier: Tier) -> bool:
        return self.since <= major <= self.until and TIERS.index(self.tier) <= TIERS.index(tier)

    @property
    def is_function_local(self) -> bool:
        return self.kind in ("function", "loop", "loop-mssa")

    def spelling(self, major: int) -> str:
        reached = [release for release in self.spelled if int(release) <= major]
        return self.spelled[max(reached, key=int)] if reached else self.name


@functools.cache
def genes() -> Mapping[str, Gene]:
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    entries = [
        {"name": name, "kind": kind, **entry}
        for kind, passes in data["passes"].items()
        for name, entry in passes.items()
    ]
    for kind, refining in data["refining"].items():
        for name, entry in refining.items():
            count = entry.pop("count", 0)
            entry |= {"kind": kind, "only_refines": True, "aims": ["size"]}
            numbers = range(1, count + 1) or [0]
            entries += [{"name": name.format(n), "number": n, **entry} for n in numbers]
    for kind, options in data["options"].items():
        for name, entry in options.items():
            for_size, for_speed = entry.pop("values", []), entry.pop("speed", [])
            demoted = entry.pop("experimental", [])
            for value in dict.fromkeys([*for_size, *for_speed]):
                aims = ["size"] * (value in for_size) + ["speed"] * (value in for_speed)
                entries.append({"name": f"-{name}={value}", "kind": kind, "aims": aims, **entry})
                entries[-1] |= {"tier": "experimental"} if value in demoted else {}
    return {gene.name: gene for gene in msgspec.convert(entries, list[Gene])}


def usable(
    aim: Aim | None, major: int, tier: Tier, *, whole_program: bool = False, profiled: bool = False
) -> Genes:
    """The genes that a coreset's sequences may hold."""
    return tuple(
        gene.name
        for gene in genes().values()
        if gene.is_offered(major, tier)
        and not gene.only_refines
        and not (gene.is_option and major <= LEGACY_MAJOR)
        and (not gene.aims or aim in gene.aims)
        and (whole_program or not gene.needs_whole_program)
        and (profiled or not gene.needs_profile)
    )


def refining(major: int, tier: Tier, triple: str) -> Genes:
    """The further genes of the stages on options and on tails."""
    offered = (g for g in genes().values() if g.only_refines and g.is_offered(major, tier))
    return tuple(g.name for g in offered if not g.targets or triple.startswith(g.targets))


def restrict(sequences: Iterable[Genes], allowed: Iterable[str]) -> list[Genes]:
    """Replace or drop the genes that are not allowed, then the sequences that this makes equal."""
    kept, known = frozenset(allowed), genes()
    replaced = ((g if g in kept else known[g].stand_in for g in s) for s in sequences)
    return list(dict.fromkeys(normal(g for g in sequence if g in kept) for sequence in replaced))


def too_long(max_length: int) -> str:
    return f"longer than {max_length} genes; the setting max_sequence_length raises that"


def normal(sequence: Iterable[str]) -> Genes:
    """Order genes as they take effect: opt's options, passes, code-generation options.

    Sequences with a common prefix then have the same IR after it. An option's last value wins.
    """
    known = genes()
    passes: list[str] = []
    options: dict[str, dict[str, str]] = {"opt": {}, "codegen": {}}
    for name in sequence:
        if name[0] == "-":
            options[known[name].kind][name.partition("=")[0]] = name
        else:
            passes.append(name)
    return (*sorted(options["opt"].values()), *passes, *sorted(options["codegen"].values()))


def cost(sequence: Iterable[str]) -> float:
    """The time that the passes take, in runs of default<Oz>."""
    known = genes()
    return sum(known[name].cost for name in sequence) / 1000
