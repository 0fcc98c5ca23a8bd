"""Builds a corpus of bitcode modules, and slices it into small ones."""

import itertools
import math
import random
import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from grace import config
from grace.core.compilation import Compilation
from grace.core.errors import CommandFailed, InputError, UsageError, missing_extra
from grace.core.files import read_json, write_atomically
from grace.core.progress import Progress, silent
from grace.core.queries import Digest, Fingerprint, Slice, Slices
from grace.core.trial import Source
from grace.corpus.compile import ModuleKind, compile_module
from grace.corpus.database import read_database, relative_names
from grace.corpus.index import (
    CorpusFailure,
    CorpusModule,
    Index,
    read_index,
    read_module,
    write_index,
)
from grace.corpus.linking import merge_modules, workload_programs
from grace.corpus.manifest import package_units, read_manifest
from grace.engine.engine import Engine
from grace.engine.opening import open_engine, select_toolchain


@dataclass(frozen=True)
class _Member:
    package: str
    name: str
    unit: Compilation
    validation: bool = False
    serves_workloads: bool = False


class _Collection:
    """Writes modules into a corpus folder, each distinct one once."""

    def __init__(self, folder: Path, engine: Engine) -> None:
        self._folder = folder
        self._engine = engine
        self._seen: set[tuple[str, bool]] = set()
        self._modules: dict[str, CorpusModule] = {}
        self._parts: dict[CorpusModule, list[bytes]] = {}
        self._workload_parts: dict[CorpusModule, list[bytes]] = {}
        self._duplicates = 0
        self.failures: list[CorpusFailure] = []

    def add(self, module: CorpusModule, data: bytes) -> bool:
        source = Source(module.path, data)
        [answer] = self._engine.ask([(source, Fingerprint())])
        if not isinstance(answer, Digest):
            self.failures.append(
                CorpusFailure(module.path, str(self._engine.refusal(source, answer)))
            )
            return False
        if (answer.value, module.debug) in self._seen:
            self._duplicates += 1
            return False
        self._seen.add((answer.value, module.debug))
        if module.path in self._modules:  # one source, compiled with different flags
            path = f"{module.path.removesuffix('.bc')}.{answer.value[:8]}.bc"
            module = msgspec.structs.replace(module, path=path)
        write_atomically(self._folder / module.path, data)
        self._modules[module.path] = module
        return True

    def add_part(self, merged: CorpusModule, data: bytes) -> None:
        self._parts.setdefault(merged, []).append(data)

    def add_workload_part(self, package: CorpusModule, data: bytes) -> None:
        self._workload_parts.setdefault(package, []).append(data)

    def _add_workloads(self, package: CorpusModule, parts: list[bytes]) -> None:
        folder = package.path.rpartition("/")[0]
        try:
            programs = workload_programs(self._engine.toolchain, parts, is_merged=package.merged)
        except (CommandFailed, InputError) as error:
            self.failures.append(CorpusFailure(folder, str(error)))
            return
        for name, data in programs.items():
            self.add(msgspec.structs.replace(package, path=f"{folder}/{name}.bc"), data)

    def finish(self, commands: list[str]) -> Index:
        for merged, parts in self._parts.items():
            try:
                self.add(merged, merge_modules(self._engine.toolchain, parts))
            except CommandFailed as error:
                self.failures.append(CorpusFailure(merged.path, str(error)))
        for package, parts in self._workload_parts.items():
            self._add_workloads(package, parts)
        index = Index(
            llvm=self._engine.toolchain.version,
            commands=commands,
            modules=list(self._modules.values()),
            duplicates=self._duplicates,
            failures=self.failures,
        )
        write_index(self._folder, index)
        return index


def _database_members(path: Path) -> list[_Member]:
    units = read_database(path)
    return [
        _Member(name.parts[0] if len(name.parts) > 1 else "main", name.as_posix(), unit)
        for name, unit in zip(relative_names(units), units, strict=True)
    ]


def _manifest_members(
    path: Path, debian_mirror: str | None, failures: list[CorpusFailure], progress: Progress
) -> Iterator[_Member]:
    try:
        from grace.corpus.fetch import fetch
    except ImportError as error:
        raise missing_extra("train", error) from None
    packages = read_manifest(path)
    for done, package in enumerate(packages, 1):
        try:
            units = package_units(package, fetch(package, path.parent, debian_mirror), path)
            roles = (package.validation, bool(package.workloads))
            yield from (_Member(package.name, unit.source, unit, *roles) for unit in units)
        except InputError as error:
            failures.append(CorpusFailure(package.name, str(error)))
        progress("fetching packages", done, len(packages))


def _jobs(
    members: Sequence[_Member], kinds: Sequence[ModuleKind], per_package: int | None, seed: int
) -> list[tuple[_Member, ModuleKind]]:
    """Each kind draws its own units, so that together they cover more of a package."""
    jobs = list(itertools.product(members, kinds))
    if not per_package:
        return jobs
    groups: dict[tuple[str, ModuleKind], list[int]] = {}
    needed = [number for number, (member, _) in enumerate(jobs) if member.serves_workloads]
    for number, (member, kind) in enumerate(jobs):
        if not member.serves_workloads:
            groups.setdefault((member.package, kind), []).append(number)
    rng = random.Random(seed)
    drawn = (rng.sample(numbers, min(per_package, len(numbers))) for numbers in groups.values())
    return [jobs[number] for number in sorted(itertools.chain(needed, *drawn))]


def _describe(member: _Member, kind: ModuleKind) -> CorpusModule:
    level = kind.level_for(member.unit)
    module = CorpusModule(
        "", member.package, level, kind.optimised, member.validation, kind.debug, kind.merged
    )
    name = member.package if kind.merged or member.serves_workloads else member.name
    return msgspec.structs.replace(module, path=f"{member.package}/{module.kind}/{name}.bc")


def build_corpus(
    source: Path,
    output: Path,
    *,
    kinds: Sequence[str] = (),
    per_package: int | None = None,
    clang_flags: Sequence[str] = (),
    debian_mirror: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Index:
    """Compile a manifest's packages, or a `compile_commands.json`, once for each kind."""
    settings = config.load({**options, "no_cache": True})
    wanted = [ModuleKind.parse(kind) for kind in kinds] or [ModuleKind()]
    if per_package is not None and per_package < 1:
        raise UsageError("--per-package must be positive")
    what = "corpus manifest or compilation database"
    entries = read_json(source, list[dict[str, Any] | str], what)
    toolchain = select_toolchain(settings, ("clang",), only_reads=True)

    def compiled(job: tuple[_Member, ModuleKind]) -> bytes | CommandFailed:
        try:
            return compile_module(toolchain, job[0].unit.with_flags(*clang_flags), job[1])
        except CommandFailed as error:
            return error

    with open_engine(settings, toolchain) as engine:
        corpus = _Collection(output, engine)
        if entries and isinstance(entries[0], dict) and "directory" in entries[0]:
            members = _database_members(source)
        else:
            members = list(_manifest_members(source, debian_mirror, corpus.failures, progress))
        if not members and not corpus.failures:
            raise UsageError(f"{source}: names no C or C++ file, and no Rust crate")
        jobs = _jobs(members, wanted, per_package, settings.seed)
        threads = ThreadPoolExecutor(settings.slots)
        try:
            results = zip(jobs, threads.map(compiled, jobs), strict=True)
            for done, ((member, kind), result) in enumerate(results, 1):
                module = _describe(member, kind)
                if isinstance(result, CommandFailed):
                    unit = f"{member.package}/{module.kind}/{member.name}"
                    corpus.failures.append(CorpusFailure(unit, str(result)))
                elif member.serves_workloads:
                    corpus.add_workload_part(module, result)
                else:
                    (corpus.add_part if kind.merged else corpus.add)(module, result)
                progress("compiling", done, len(jobs))
        finally:
            threads.shutdown(cancel_futures=True)
        command = ["grace", "corpus", "build", source.name, "-o", output.name]
        command += ["--kinds", ",".join(kinds)] if kinds else []
        if per_package:
            command += ["--per-package", str(per_package), "--seed", str(settings.seed)]
        command += ["--llvm", str(toolchain.major)]
        return corpus.finish(
            [shlex.join([*command, "--", *clang_flags] if clang_flags else command)]
        )


def slice_corpus(
    corpus: Path,
    output: Path,
    *,
    per_package: int = 16,
    min_instructions: int = 40,
    max_instructions: int = 400,
    kinds: Sequence[str] = (),
    progress: Progress = silent,
    **options: Any,
) -> Index:
    """Cut up to `per_package` small modules of each kind out of each package."""
    if output.resolve() == corpus.resolve():
        raise UsageError(f"{output}: the slices need a folder of their own")
    settings = config.load({**options, "no_cache": True})
    if per_package < 1 or not 0 <= min_instructions <= max_instructions:
        raise UsageError("--per-package must be positive, and the instruction limits in order")
    wanted = [ModuleKind.parse(kind) for kind in kinds]
    index = read_index(corpus)
    groups: dict[tuple[str, str], list[CorpusModule]] = {}
    for module in index.modules:
        kind = ModuleKind(module.level, module.optimised, module.debug, module.merged)
        if not wanted or kind in wanted:
            groups.setdefault((module.package, module.kind), []).append(module)
    if not groups:
        raise UsageError(f"{corpus}: holds no .ll or .bc module{' of that kind' if kinds else ''}")
    with open_engine(settings, select_toolchain(settings, (), only_reads=True)) as engine:
        sliced = _Collection(output, engine)
        for done, (group, modules) in enumerate(groups.items(), 1):
            rng = random.Random(f"{settings.seed} {group}")
            modules = rng.sample(modules, min(len(modules), 2 * per_package))
            count = math.ceil(2 * per_package / len(modules))
            seed, has_debug = rng.getrandbits(32), modules[0].debug
            query = Slice(count, min_instructions, max_instructions, seed, has_debug)
            sources = [read_module(corpus, module) for module in modules]
            answers = engine.ask([(source, query) for source in sources])
            parts = []
            for module, source, answer in zip(modules, sources, answers, strict=True):
                if not isinstance(answer, Slices):
                    sliced.failures.append(
                        CorpusFailure(module.path, str(engine.refusal(source, answer)))
                    )
                    continue
                for number, data in enumerate(answer.modules):
                    path = f"{module.path.removesuffix('.bc')}.{number}.bc"
                    parts.append((msgspec.structs.replace(module, path=path), data))
            rng.shuffle(parts)
            added = 0
            while parts and added < per_package:
                added += sliced.add(*parts.pop())
            progress("slicing", done, len(groups))
        command = (
            f"grace corpus slice {shlex.quote(corpus.name)} -o {shlex.quote(output.name)} "
            f"--per-package {per_package} --min-instructions {min_instructions} "
            f"--max-instructions {max_instructions} --seed {settings.seed} "
            f"--llvm {engine.toolchain.major}"
        )
        command += f" --kinds {shlex.quote(','.join(kinds))}" if kinds else ""
        return sliced.finish([*index.commands, command])
