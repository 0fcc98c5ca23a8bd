"""What a user asks of a training run, and the command that would ask the same again."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grace.config import Settings
from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.errors import UsageError
from grace.coreset import shipped
from grace.objectives.objective import Objective
from grace.training.plan import ADDITIONS, EMBEDDINGS, PRIORS, TrainingPlan

# A long search on a small corpus only learns that corpus by heart.
_LEAST_EFFORT = 0.25
_FULL_EFFORT_MODULES = 500


@dataclass(frozen=True, kw_only=True)
class TrainingRequest:
    """The fields are the options of `grace train`. Making one refuses those that are wrong."""

    settings: Settings
    objective: Objective
    k: int
    effort: float | None
    method: str
    without: Sequence[str]
    polish: bool
    start_from: Sequence[str]
    sequences: int | None
    embedding: str
    count_debug: bool
    guide: int | None = None
    picker: bool = False
    link_guide: bool = False
    improve: int | None = None
    allowance: float | None = None

    def __post_init__(self) -> None:
        if self.k < 1 or not (self.effort is None or 0 < self.effort < float("inf")):
            raise UsageError("-k and --effort must be positive")
        if self.sequences is not None and self.sequences < self.k:
            raise UsageError(f"--sequences cannot be less than -k, which is {self.k}")
        if self.embedding not in EMBEDDINGS:
            raise UsageError(f"--embedding takes {', '.join(EMBEDDINGS)}, not {self.embedding!r}")
        if self.count_debug and not self.objective.counts_instructions:
            raise UsageError("--count-debug counts instructions, so it needs --objective instcount")
        if self.guide is not None and (self.guide < 1 or not self.objective.sizes_parts):
            raise UsageError("--guide takes a positive number of tails, and needs --objective size")
        if self.link_guide and not self.objective.sizes_parts:
            raise UsageError("--link-guide needs --objective size")
        if self.improve is not None and self.improve < 1:
            raise UsageError("--improve takes a positive number of rounds")
        if self.allowance is not None and not (self.improve and self.allowance > 0):
            raise UsageError("--allowance takes a positive cost, and needs --improve")
        if self.improve and (self.polish or self.method == "paper" or self.embedding != "learned"):
            raise UsageError("--improve takes no --polish, --embedding or --method paper")
        if bool(self.guide) + self.link_guide + self.picker + bool(self.improve) > 1:
            raise UsageError(
                "--guide, --link-guide, --picker and --improve are runs of their own; "
                "give one at a time"
            )
        if len(self.start_from) > 1 and (self.guide or self.link_guide or self.picker):
            raise UsageError(
                "this run keeps the sequences of one coreset, so give one --start-from"
            )
        if self.method not in ("grace", "paper"):
            raise UsageError(f"the method must be grace or paper, not {self.method!r}")
        if unknown := set(self.without) - ADDITIONS - PRIORS:
            known = ", ".join(sorted(ADDITIONS | PRIORS))
            raise UsageError(f"--without takes {known}, not {min(unknown)!r}")

    def plan(self, genes: Genes, modules: int, threads: int) -> TrainingPlan:
        """For a corpus of that many training modules."""
        by_size = min(1.0, max(_LEAST_EFFORT, round(modules / _FULL_EFFORT_MODULES, 2)))
        # Only the first seeds are used, so the coresets take turns.
        ranks = itertools.zip_longest(*(shipped.find(c).bare_sequences for c in self.start_from))
        seeds = [sequence for rank in ranks for sequence in rank if sequence is not None]
        has_additions = self.method == "grace"
        return TrainingPlan(
            genes=genes,
            objective=self.objective,
            k=self.k,
            seed=self.settings.seed,
            effort=self.effort or by_size,
            additions=frozenset(a for a in ADDITIONS if has_additions and a not in self.without),
            threads=threads,
            polish=self.polish,
            seeds=tuple(catalogue.restrict(seeds, genes)),
            sequences=self.sequences,
            priors=PRIORS - set(self.without),
            embedding=self.embedding,
        )

    def command(self, corpus: Path, output: Path, effort: float, major: int) -> list[str]:
        settings = self.settings
        words = ["grace", "train", corpus.resolve().name, "-o", output.name]
        words += ["--objective", settings.objective]
        if self.picker:
            words += ["--picker"]
        elif self.link_guide:
            words += ["--link-guide", "--effort", f"{effort:g}"]
        elif self.guide:
            words += ["--guide", str(self.guide), "--effort", f"{effort:g}"]
        elif self.improve:
            words += ["-k", str(self.k), "--improve", str(self.improve), "--effort", f"{effort:g}"]
            words += ["--allowance", f"{self.allowance:g}"] if self.allowance else []
        else:
            words += ["-k", str(self.k), "--effort", f"{effort:g}", "--method", self.method]
        words += ["--without", ",".join(self.without)] if self.without else []
        words += ["--polish"] if self.polish else []
        for start in self.start_from:
            words += ["--start-from", Path(start).name]
        words += ["--sequences", str(self.sequences)] if self.sequences else []
        words += ["--embedding", self.embedding] if self.embedding != "learned" else []
        words += ["--count-debug"] if self.count_debug else []
        words += ["--mcpu", settings.mcpu] if settings.mcpu else []
        words += ["--passes", settings.passes, "--seed", str(settings.seed)]
        return [*words, "--llvm", str(major)]
