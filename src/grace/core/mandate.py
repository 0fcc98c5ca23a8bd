"""A mandate: what the user's command asks of every recipe, where its module does not say so."""

import msgspec

NO_LOOP_VECTORS, NO_SLP_VECTORS = "-vectorize-loops=false", "-vectorize-slp=false"
RELOCATION = "-relocation-model"
PINNING_PASS = "forceattrs"
_LOOP_VECTORISERS = ("loop-vectorize",)
_SLP_VECTORISERS = ("slp-vectorizer", "load-store-vectorizer")


def option_name(option: str) -> str:
    return "-" + option.lstrip("-").partition("=")[0]


class Mandate(msgspec.Struct, frozen=True, array_like=True):
    """`options` are LLVM's, for `opt`. The `pinned` functions must not be inlined."""

    options: tuple[str, ...] = ()
    pinned: tuple[str, ...] = ()

    @property
    def relocation(self) -> str:
        models = (o.partition("=")[2] for o in self.options[::-1] if option_name(o) == RELOCATION)
        return next(models, "")

    @property
    def pinning_options(self) -> tuple[str, ...]:
        return tuple(f"-force-attribute={name}:noinline" for name in self.pinned)

    def permits(self, gene: str) -> bool:
        """A gene may not overrule the user, and one that is switched off is not worth a trial."""
        if gene.startswith("-"):
            return option_name(gene) not in map(option_name, self.options)
        if gene in _LOOP_VECTORISERS:
            return NO_LOOP_VECTORS not in self.options
        return gene not in _SLP_VECTORISERS or NO_SLP_VECTORS not in self.options

    def essentials(self) -> "Mandate":
        """What holds even for a recipe that was locked under no mandate.

        The loop vectoriser is off by default at -Oz, so that alone was not asked for. Under `pic`
        a loader mends a table of absolute addresses.
        """
        bans = (NO_LOOP_VECTORS, NO_SLP_VECTORS) if NO_SLP_VECTORS in self.options else ()
        is_fixed = self.relocation.startswith(("ropi", "rwpi"))
        return Mandate(bans + (f"{RELOCATION}={self.relocation}",) * is_fixed)

    def applied_to(self, runs: list[list[str]]) -> list[list[str]]:
        """The flags of each `opt` run, under this mandate. A run's pipeline is its last flag."""
        first, *rest = ([*self.options, *flags] for flags in runs)
        if self.pinned:
            passes = first.pop().replace("=", f"={PINNING_PASS},", 1)
            first += [*self.pinning_options, passes]
        return [first, *rest]


FREE = Mandate()
