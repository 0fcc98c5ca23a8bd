"""`grace.find_leakage`: training modules that are near-duplicates of test programs."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import msgspec

from grace import config
from grace.core.errors import UsageError
from grace.core.progress import Progress, silent
from grace.core.queries import Shingle, Shingles
from grace.corpus.index import read_index, read_module
from grace.engine.engine import Engine
from grace.engine.opening import open_engine, select_toolchain
from grace.inputs import StrPath

_MODULES_AT_ONCE = 64


class Leak(msgspec.Struct, frozen=True):
    """`similarity` is the share of their runs of five instructions that both modules have."""

    train: str
    test: str
    similarity: float


class Leakage(msgspec.Struct, frozen=True):
    pairs: list[Leak]
    closest: Leak | None
    modules: tuple[int, int]
    unreadable: list[str]


def _structures(
    engine: Engine, folder: Path, unreadable: list[str], progress: Progress
) -> dict[str, frozenset[int]]:
    modules = read_index(folder).modules
    if not modules:
        raise UsageError(f"{folder}: holds no .ll or .bc module")
    found = {}
    for start in range(0, len(modules), _MODULES_AT_ONCE):
        progress(f"reading {folder}", start, len(modules))
        sources = [read_module(folder, m) for m in modules[start : start + _MODULES_AT_ONCE]]
        for source, answer in zip(
            sources, engine.ask([(s, Shingle()) for s in sources]), strict=True
        ):
            if isinstance(answer, Shingles):
                found[source.name] = answer.values
            else:
                unreadable.append(str(engine.refusal(source, answer)))
    return found


def find_leakage(
    train: StrPath,
    test: StrPath,
    *,
    threshold: float = 0.8,
    progress: Progress = silent,
    **options: Any,
) -> Leakage:
    """The pairs whose Jaccard similarity reaches `threshold`, the closest first."""
    if not 0 < threshold <= 1:
        raise UsageError("--threshold is a share, above 0 and at most 1")
    settings = config.load(options)
    toolchain = select_toolchain(settings, (), only_reads=True)
    unreadable: list[str] = []
    with open_engine(settings, toolchain) as engine:
        trained, tested = (
            _structures(engine, Path(f), unreadable, progress) for f in (train, test)
        )
    holders: defaultdict[int, list[str]] = defaultdict(list)
    for name, runs in tested.items():
        for run in runs:
            holders[run].append(name)
    pairs, closest = [], None
    for name, runs in trained.items():
        for other, shared in Counter(o for run in runs for o in holders.get(run, ())).items():
            leak = Leak(name, other, shared / (len(runs) + len(tested[other]) - shared))
            if leak.similarity >= threshold:
                pairs.append(leak)
            if not closest or leak.similarity > closest.similarity:
                closest = leak
    pairs.sort(key=lambda leak: (-leak.similarity, leak.train, leak.test))
    return Leakage(pairs, closest, (len(trained), len(tested)), unreadable)
