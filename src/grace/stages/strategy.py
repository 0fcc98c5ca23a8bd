"""What the search on one unit starts from, and which genes it may use."""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.outline import is_helper
from grace.core.queries import PLAIN, Conditions, FunctionSize
from grace.core.recipe import Recipe
from grace.coreset.format import Guide
from grace.objectives.objective import Objective

_INLINERS_OPTIONS = "-inline-"
# A pass such as lowerinvoke shrinks nothing until what it has made dead is swept away.
_SWEEP = ("simplifycfg", "globaldce")


class HotSpots(NamedTuple):
    """The `functions` that do most of the work after the standard sequence, hottest first.

    `callees` has the most called, each with the choice on inlining that the sequence did not make.
    `core` has the functions that do nearly all the work, if they are a small part of a large unit.
    """

    functions: Sequence[str]
    callees: Mapping[str, bool]
    core: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """A motif is a gene, or a short run of them, that a stage may put into a sequence.

    `standard` is the sequence closest to the baseline. A search that is not `thorough` is one that
    a build waits for. One that `sizes_parts` has a `PartEvaluator`, may use the `refining` genes
    too, follows the `guide`, and keeps each part within the `conditions`. An `incumbent` is a
    recipe of an earlier search, from which this one goes on. A profile shows the `hot_spots`.
    The `postponed` refinements wait until the others have ended with time to spare.
    """

    objective: Objective
    major: int | None
    coreset: Sequence[Genes]
    allowed: Genes
    standard: Genes
    refinements: frozenset[str]
    postponed: frozenset[str] = frozenset()
    seed: int = 0
    thorough: bool = True
    sizes_parts: bool = False
    refining: Genes = ()
    conditions: Conditions = PLAIN
    guide: Guide = field(default_factory=Guide)
    incumbent: Recipe | None = None
    hot_spots: HotSpots | None = None
    is_whole_program: bool = False

    @functools.cached_property
    def opening(self) -> Sequence[Genes]:
        """The sequences that a search starts with.

        The options that suit a unit mostly harm a whole program, and would hide good passes there.
        """
        if not self.is_whole_program:
            return self.coreset
        kept = (gene for gene in self.allowed if not self._has_own_stage(gene))
        return catalogue.restrict(self.coreset, kept)

    @functools.cached_property
    def common_motifs(self) -> list[Genes]:
        """The coreset's genes and the ends of its sequences, the most used first."""
        counts: Counter[Genes] = Counter()
        for sequence in self.coreset:
            counts.update((gene,) for gene in dict.fromkeys(sequence))
            passes = tuple(gene for gene in sequence if gene[0] != "-")
            counts.update(passes[-length:] for length in (2, 4) if len(passes) > length)
        return [motif for motif, _ in counts.most_common() if not self._has_own_stage(motif[0])]

    def _has_own_stage(self, gene: str) -> bool:
        """That stage tries what the gene decides for a share of what a sequence would cost."""
        running = self.refinements if self.sizes_parts else ()
        if gene.startswith(_INLINERS_OPTIONS):
            return self.is_whole_program and "inlining" in running
        return "options" in running and catalogue.genes()[gene].kind == "codegen"

    @functools.cached_property
    def rare_motifs(self) -> list[Genes]:
        """A coreset holds few of the options, and none of the risky passes."""
        genes = (catalogue.genes()[name] for name in self.allowed if not self._has_own_stage(name))
        return [(gene.name,) for gene in genes if gene.is_option or gene.tier != "stable"]

    @functools.cached_property
    def swept_motifs(self) -> list[Genes]:
        """Each risky pass that the tier admits, with the passes that clean up after it."""
        genes = (catalogue.genes()[name] for name in self.allowed)
        return [(g.name, *_SWEEP) for g in genes if g.tier != "stable" and not g.is_option]

    @property
    def motifs(self) -> list[Genes]:
        return [*self.common_motifs, *self.rare_motifs, *self.swept_motifs]

    @functools.cached_property
    def seed_tails(self) -> list[Genes]:
        """What every function tries first."""
        known = catalogue.genes()
        fit = [gene for gene in (*self.allowed, *self.refining) if known[gene].suits_a_tail]
        return list(filter(None, catalogue.restrict((e.genes for e in self.guide.tails), fit)))

    @functools.cached_property
    def codegen_options(self) -> Genes:
        offered = (*self.refining, *self.allowed)
        return tuple(gene for gene in offered if catalogue.genes()[gene].kind == "codegen")

    @property
    def tail_motifs(self) -> list[Genes]:
        known = catalogue.genes()
        singles = (known[name] for name in (*self.allowed, *self.refining))
        steps = [(gene.name,) for gene in singles if gene.is_function_local or gene.is_edit]
        return [*self.seed_tails, *steps]

    def quickened(self, top: int) -> "Strategy":
        """The search that a build would wait for."""
        refinements = self.refinements & {"tables", "functions"}
        return replace(self, coreset=self.coreset[:top], refinements=refinements, thorough=False)

    def unrefined(self) -> "Strategy":
        """The standard sequence and the coreset, and nothing else."""
        coreset = list(dict.fromkeys([self.standard, *self.coreset]))
        return replace(self, coreset=coreset, refinements=frozenset(), hot_spots=None)

    def confined_to_hot_functions(self) -> "Strategy":
        """The search that runs the standard sequence once, and no other."""
        refinements = self.refinements & {"options", "functions"}
        return replace(self, coreset=[self.standard], refinements=refinements)

    def postponing(self, refinements: frozenset[str]) -> "Strategy":
        own = self.refinements
        return replace(self, refinements=own - refinements, postponed=own & refinements)

    def widened(self) -> "Strategy":
        """The search with its postponed refinements."""
        return replace(self, refinements=self.refinements | self.postponed, postponed=frozenset())

    def tolerates(self, before: FunctionSize, after: FunctionSize) -> bool:
        """Whether a change to some functions stands a chance with the gates."""
        bounds, stack = self.conditions.bounds, self.conditions.stack
        if stack and after.frame - before.frame > stack.growth // 2:
            return False
        if not bounds or before.imports == after.imports:
            return True
        lost = {*before.imports} - {*after.imports} if bounds.keeps_imports else ()
        return all(map(is_helper, lost)) and all(
            map(bounds.allows, {*after.imports} - {*before.imports})
        )
