"""Where a build's files lie: its lock file, and the names that hold in every checkout.

The launcher imports this for every call, so it imports little.
"""

import os
import re
from collections.abc import Iterator

LOCK_NAME = "grace.lock"
LOCK_VARIABLE = "GRACE_LOCK"
SETTINGS_NAME = "grace.toml"
# The file in which CMake, Meson and autoconf each name the sources of a build folder.
_SOURCE_TREES = {
    "CMakeCache.txt": r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*?)\r?$",
    "meson-info/meson-info.json": r'"source": "(.*?)"',
    "config.status": r"^srcdir='(.*)'$",
}


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def _is_within(path: str, folder: str) -> bool:
    return os.path.commonpath([path, folder]) == folder


def _build_tree(folder: str) -> tuple[str, str] | None:
    """The build folder that holds `folder`, and the other one that has its sources."""
    for build in _upwards(folder):
        for name, pattern in _SOURCE_TREES.items():
            try:
                with open(os.path.join(build, name), "rb") as file:
                    found = re.search(pattern, os.fsdecode(file.read()), re.MULTILINE)
            except OSError:
                continue
            sources = os.path.realpath(os.path.join(build, found[1])) if found else build
            return None if _is_within(sources, build) else (build, sources)
    return None


def has_settings(path: str) -> bool:
    """Whether a file of settings lies above this folder, that path or one of its lock files."""
    starts = (os.getcwd(), os.path.abspath(path), os.path.realpath(path), *lock_files(path))
    folders = (folder for start in starts for folder in _upwards(start))
    return any(os.path.isfile(os.path.join(folder, SETTINGS_NAME)) for folder in folders)


def lock_files(path: str) -> Iterator[str]:
    """Those that may list a source or an image, the likeliest first."""
    if named := os.environ.get(LOCK_VARIABLE):
        yield os.path.abspath(named)
        return

    def starts() -> Iterator[str]:
        yield (here := os.getcwd())
        yield os.path.dirname(os.path.abspath(path))
        yield os.path.dirname(os.path.realpath(path))
        yield from (_build_tree(here) or ())[1:]

    seen: set[str] = set()
    for start in starts():
        files = (os.path.join(folder, LOCK_NAME) for folder in _upwards(start))
        if (found := next(filter(os.path.isfile, files), None)) and found not in seen:
            seen.add(found)
            yield found


def path_from(root: str, path: str) -> str:
    """The real path, unless a symbolic link within `root` leads out of it."""
    real, typed, real_root = os.path.realpath(path), os.path.abspath(path), os.path.realpath(root)
    if not _is_within(real, real_root) and os.path.realpath(typed) == real:
        for spelling in (real_root, os.path.abspath(root)):
            if _is_within(typed, spelling):
                return os.path.relpath(typed, spelling)
    return os.path.relpath(real, real_root)


def portable_name(root: str, path: str) -> str:
    """As `path_from`, but a file in a build folder is named from that, whatever it is called."""
    real = os.path.realpath(path)
    tree = _build_tree(os.path.dirname(real))
    if tree and not _is_within(os.path.realpath(root), tree[0]):
        return os.path.join("<build>", os.path.relpath(real, tree[0]))
    return path_from(root, path)
