"""The settings of a training run."""

import math
import random
from dataclasses import dataclass
from typing import Literal, get_args

from grace.core.catalogue import Genes
from grace.objectives.objective import Objective
from grace.search.genetic import MAX_LENGTH

Addition = Literal["racing", "complement", "generalists", "pruning", "cost", "ordering"]
ADDITIONS: frozenset[Addition] = frozenset(get_args(Addition))
# The paper's own parts that an ablation may leave out or swap.
PRIORS = frozenset({"seeding", "pool"})
EMBEDDINGS = ("learned", "features", "pca", "random")
_SHORTEST_WALK, _WALK = 4, 20


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """With no `additions`, this is the paper's plain method. `effort` scales every search.

    `seeds` join the candidates. With `sequences`, specialists fill the coreset up to that many.
    """

    genes: Genes
    objective: Objective
    k: int = 100
    seed: int = 0
    effort: float = 1.0
    additions: frozenset[Addition] = ADDITIONS
    threads: int = 1
    polish: bool = False
    seeds: tuple[Genes, ...] = ()
    sequences: int | None = None
    priors: frozenset[str] = PRIORS
    embedding: str = "learned"

    @property
    def standard(self) -> Genes:
        return self.objective.standard

    @property
    def starts_from_oz(self) -> bool:
        """In bytes or time -Oz or -O3 is hard to match from nothing, so search around it."""
        return self.objective.measures_object and "complement" in self.additions

    def scaled(self, amount: int, least: int = 1) -> int:
        return max(least, math.ceil(amount * self.effort))

    def widened(self, amount: int) -> int:
        """A search's sample or patience. Past an effort of 1 both grow, and share the increase."""
        return math.ceil(amount * math.sqrt(max(1.0, self.effort)))

    def walk_length(self, rng: random.Random) -> int:
        return rng.randint(_SHORTEST_WALK, min(MAX_LENGTH, self.scaled(_WALK, _WALK)))

    def first_round(self, programs: int) -> int | None:
        return programs if "racing" in self.additions else None

    def rng(self, *purpose: object) -> random.Random:
        """Each search has its own stream, so the order in which they run changes nothing."""
        return random.Random(repr((self.seed, *purpose)))
