"""A manifest names open-source packages, their checksums, and how to compile their units."""

import fnmatch
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from grace.core.compilation import Compilation
from grace.core.errors import UsageError
from grace.core.files import read_json

_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+~-]*$")]


class Package(msgspec.Struct, frozen=True):
    """`workloads` is a source file, by its path from the manifest, that puts the units to work."""

    name: _Name
    registry: Annotated[str, msgspec.Meta(pattern=r"(?i)^\s*(pypi|deb|file|folder)\s*$")]
    file: _Name
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{64}$")] = ""
    globs: tuple[str, ...] = ("**/*.c",)
    version: str = ""
    exclude: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    validation: bool = False
    workloads: str = ""


def _entries(path: Path) -> Iterator[Package]:
    """A string names a manifest in the same folder, which holds packages only."""
    for entry in read_json(path, list[Package | _Name], "corpus manifest"):
        if isinstance(entry, Package):
            yield entry
        else:
            yield from read_json(path.with_name(entry), list[Package], "included corpus manifest")


def read_manifest(path: Path) -> list[Package]:
    packages = [
        msgspec.structs.replace(p, registry=p.registry.strip().lower()) for p in _entries(path)
    ]
    for package in packages:
        if not package.sha256 and package.registry != "folder":
            raise UsageError(f"{path}: {package.name} needs a sha256")
        if package.workloads and not (workloads := path.parent / package.workloads).is_file():
            raise UsageError(f"{path}: {package.name}'s workloads, {workloads}: no such file")
    return packages


def package_units(package: Package, sources: Path, manifest: Path) -> list[Compilation]:
    stubs = str(manifest.absolute().parent / "stubs")
    flags = tuple(flag.replace("{stubs}", stubs) for flag in package.flags)
    files = sorted({path for pattern in package.globs for path in sources.glob(pattern)})
    names = [
        path.relative_to(sources)
        for path in files
        if not any(fnmatch.fnmatch(path.name, pattern) for pattern in package.exclude)
    ]
    if package.workloads:
        names.append(manifest.absolute().parent / package.workloads)
    return [Compilation(str(name), flags, sources) for name in names]
