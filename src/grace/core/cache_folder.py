"""The cache folder's name, for the launcher, which cannot afford to import pathlib."""

import os
import sys


def cache_folder() -> str:
    if chosen := os.environ.get("GRACE_CACHE_DIR"):
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "linux":  # importing platformdirs takes longer than starting Python
        base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        return os.path.join(base, "grace")
    import platformdirs

    return platformdirs.user_cache_dir("grace")
