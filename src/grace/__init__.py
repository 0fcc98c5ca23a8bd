"""GRACE makes clang's output smaller or faster with a learned coreset of LLVM pass sequences.

Names load on first use, since workers and the compiler launcher import this package too.
"""

import importlib

TYPE_CHECKING = False  # importing typing for it would slow every compiler call

if TYPE_CHECKING:
    from grace.api.corpus import build_corpus, slice_corpus
    from grace.api.features import count_features
    from grace.api.leakage import find_leakage
    from grace.api.train import train
    from grace.api.tune import tune
    from grace.bench.harness import compare_methods
    from grace.bench.method import Method, Problem
    from grace.bench.models import train_baselines
    from grace.core.errors import GraceError, ToolchainError, UsageError
    from grace.coreset.format import Coreset
    from grace.project.advice import Advice, advise
    from grace.project.project import Project, tune_project
    from grace.records import Counted, Failed, Tuned

__all__ = [
    "Advice",
    "Coreset",
    "Counted",
    "Failed",
    "GraceError",
    "Method",
    "Problem",
    "Project",
    "ToolchainError",
    "Tuned",
    "UsageError",
    "advise",
    "build_corpus",
    "compare_methods",
    "count_features",
    "find_leakage",
    "slice_corpus",
    "train",
    "train_baselines",
    "tune",
    "tune_project",
]
_HOMES = {
    "api.corpus": ("build_corpus", "slice_corpus"),
    "api.features": ("count_features",),
    "records": ("Counted", "Failed", "Tuned"),
    "api.train": ("train",),
    "api.tune": ("tune",),
    "api.leakage": ("find_leakage",),
    "bench.harness": ("compare_methods",),
    "bench.method": ("Method", "Problem"),
    "bench.models": ("train_baselines",),
    "core.errors": ("GraceError", "ToolchainError", "UsageError"),
    "coreset.format": ("Coreset",),
    "project.advice": ("Advice", "advise"),
    "project.project": ("Project", "tune_project"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"grace.{home}"), name)
    raise AttributeError(f"module 'grace' has no attribute {name!r}")
