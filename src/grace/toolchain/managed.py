"""Installs LLVM from conda-forge into the data folder, for machines that have none."""

import asyncio
import logging
import shutil
import sys
from pathlib import Path

from grace.core.errors import ToolchainError
from grace.core.folders import data_dir

# Exact releases, so that a figure measured on one machine holds on the next.
RELEASES = {10: "10.0.0", 18: "18.1.8", 19: "19.1.7", 22: "22.1.0"}
DEFAULT_MAJOR = 18
# Left alone, the solver picks the newest libstdc++ headers, which clang 18 cannot parse.
_GCC_HEADERS = [
    f"{library}-devel_{platform} 13.*"
    for library in ("libstdcxx", "libgcc")
    for platform in ("linux-64", "linux-aarch64")
]
_COMPLETE = ".grace-complete"

log = logging.getLogger(__name__)


def _prefix(major: int) -> Path:
    return data_dir() / "toolchains" / f"llvm-{major}"


def installed_prefixes() -> list[Path]:
    return [_prefix(major) for major in RELEASES if (_prefix(major) / _COMPLETE).exists()]


def install(major: int) -> Path:
    """Return the prefix of managed LLVM `major`, downloading it unless it is there already."""
    from filelock import FileLock

    prefix = _prefix(major)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        # Conda packages record their prefix, so a marker stands in for an atomic rename.
        with FileLock(f"{prefix}.lock"):
            if not (prefix / _COMPLETE).exists():
                log.warning(
                    "installing LLVM %s from conda-forge into %s (once)", RELEASES[major], prefix
                )
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(_download(major, prefix))
                (prefix / _COMPLETE).touch()
    except Exception as error:  # rattler's errors share no narrower base class
        cause = " ".join(str(error).split())
        raise ToolchainError(f"cannot install LLVM {major} into {prefix}: {cause}") from None
    return prefix


async def _download(major: int, prefix: Path) -> None:
    import rattler

    # LLVM 10 only reads IR, so it needs no compiler.
    names = ["llvm-tools"] if major == 10 else ["llvm-tools", "clang", "clangxx"]
    downloads = data_dir() / "packages"
    records = await rattler.solve(
        ["conda-forge"],
        [f"{name} =={RELEASES[major]}" for name in names],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
        constraints=_GCC_HEADERS,
    )
    log.warning(
        "downloading %d packages, %d MB", len(records), sum(r.size or 0 for r in records) >> 20
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())
