"""Where GRACE keeps what it downloads and what it has measured."""

import os
from pathlib import Path


def cache_dir() -> Path:
    if chosen := os.environ.get("GRACE_CACHE_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("grace")


def data_dir() -> Path:
    if chosen := os.environ.get("GRACE_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("grace")
