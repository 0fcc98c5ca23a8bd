"""A manifest names open-source packages, their checksums, and how to compile their units."""

import fnmatch
from pathlib import Path
from typing import Annotated

import msgspec

from grace.core.compilation import Compilation
from grace.core.errors import UsageError
from grace.core.files import read_json

_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.+~-]*$")]


class Package(msgspec.Struct, frozen=True):
    name: _Name
    registry: Annotated[str, msgspec.Meta(pattern=r"(?i)^\s*(pypi|deb|file|folder)\s*$")]
    file: _Name
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{64}$")] = ""
    globs: tuple[str, ...] = ("**/*.c",)
    version: str = ""
    exclude: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    validation: bool = False


def read_manifest(path: Path) -> list[Package]:
    typed = read_json(path, list[Package], "corpus manifest")
    packages = [msgspec.structs.replace(p, registry=p.registry.strip().lower()) for p in typed]
    for package in packages:
        if not package.sha256 and package.registry != "folder":
            raise UsageError(f"{path}: {package.name} needs a sha256")
    return packages


def package_units(package: Package, sources: Path, manifest: Path) -> list[Compilation]:
    stubs = str(manifest.absolute().parent / "stubs")
    flags = tuple(flag.replace("{stubs}", stubs) for flag in package.flags)
    files = sorted({path for pattern in package.globs for path in sources.glob(pattern)})
    return [
        Compilation(str(path.relative_to(sources)), flags, sources)
        for path in files
        if not any(fnmatch.fnmatch(path.name, pattern) for pattern in package.exclude)
    ]
