"""Installs LLVM from conda-forge into the data folder, for machines that have none."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from grace.core.commands import python_environment
from grace.core.errors import CommandFailed, ToolchainError
from grace.core.folders import data_dir
from grace.toolchain.model import TUNING_MAJORS

# Exact releases, so that a figure measured on one machine holds on the next.
RELEASES = {
    10: "10.0.0",
    14: "14.0.6",
    16: "16.0.6",
    17: "17.0.6",
    18: "18.1.8",
    19: "19.1.7",
    20: "20.1.8",
    21: "21.1.8",
    22: "22.1.0",
}
DEFAULT_MAJOR = 18
# Left alone, the solver picks the newest libstdc++ headers, which clang 18 cannot parse.
_GCC_HEADERS = [
    f"{library}-devel_{platform} 13.*"
    for library in ("libstdcxx", "libgcc")
    for platform in ("linux-64", "linux-aarch64")
]
_CHANNEL = "conda-forge"
_ESSENTIALS = ["llvm-tools", "clang", "clangxx"]
# The linker and the profile runtime. A mirror may lack them, and compiles can be tuned without.
_EXTRAS = ["lld", "compiler-rt"]
_COMPLETE = ".grace-complete"

log = logging.getLogger(__name__)


def _prefix(major: int) -> Path:
    return data_dir() / "toolchains" / f"llvm-{major}"


def installed_prefixes() -> list[Path]:
    return [_prefix(major) for major in RELEASES if (_prefix(major) / _COMPLETE).exists()]


def _packages(major: int) -> list[str]:
    return _ESSENTIALS + _EXTRAS * (major in TUNING_MAJORS)


def install(major: int) -> Path:
    """Return the prefix of managed LLVM `major`, downloading whatever it still lacks."""
    from filelock import FileLock

    prefix = _prefix(major)
    marker = prefix / _COMPLETE
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        # Conda packages record their prefix, so a marker stands in for an atomic rename.
        with FileLock(f"{prefix}.lock"):
            if not marker.exists() or marker.read_text().split() != _packages(major):
                log.warning(
                    "installing LLVM %s from conda-forge into %s (once)", RELEASES[major], prefix
                )
                if not marker.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                _download_apart(major, prefix)
                marker.write_text(" ".join(_packages(major)))
            _cross_link_with_lld(prefix / "bin")
    except (OSError, CommandFailed) as error:
        cause = " ".join(str(error).split())
        raise ToolchainError(f"cannot install LLVM {major} into {prefix}: {cause}") from None
    return prefix


def _cross_link_with_lld(tools: Path) -> None:
    """Newer builds of clang would take the host's `ld`, which knows no other target.

    The host has configuration files of its own, so clang reads these only for the others.
    """
    for driver in ("clang", "clang++"):
        settings = tools / f"{driver}.cfg"
        if any(tools.glob(f"*-linux-gnu-{driver}.cfg")) and not settings.exists():
            settings.write_text("-fuse-ld=lld\n")


def _download_apart(major: int, prefix: Path) -> None:
    """rattler's threads can crash an interpreter that is shutting down, so it gets its own."""
    command = [sys.executable, "-P", "-m", __name__, str(major), str(prefix)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=python_environment())
    if done.returncode:
        raise CommandFailed(done.stdout or f"the download ended with status {done.returncode}")


async def _download(major: int, prefix: Path) -> None:
    import rattler

    downloads = data_dir() / "packages"
    gateway = rattler.Gateway(cache_dir=downloads / "index")
    specs = {name: f"{name} =={RELEASES[major]}" for name in _packages(major)}
    platforms = [rattler.Platform.current()]
    for name in (name for name in _EXTRAS if name in specs):
        if not any(await gateway.query([_CHANNEL], platforms, [specs[name]], recursive=False)):
            print(f"grace: {_CHANNEL} has no {specs.pop(name)} here", file=sys.stderr)
    records = await rattler.solve(
        [_CHANNEL],
        list(specs.values()),
        gateway=gateway,
        virtual_packages=rattler.VirtualPackage.detect(),
        constraints=_GCC_HEADERS,
    )
    megabytes = sum(record.size or 0 for record in records) >> 20
    print(f"grace: downloading {len(records)} packages, {megabytes} MB", file=sys.stderr)
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        import asyncio  # its import would slow every compile

        asyncio.run(_download(int(sys.argv[1]), Path(sys.argv[2])))
    except BaseException as error:  # rattler's errors share no narrower base class
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
