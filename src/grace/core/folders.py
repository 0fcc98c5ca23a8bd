"""Where GRACE keeps what it downloads and what it has measured."""

import os
from pathlib import Path

from grace.core.cache_folder import cache_folder


def cache_dir() -> Path:
    return Path(cache_folder())


def data_dir() -> Path:
    if chosen := os.environ.get("GRACE_DATA_DIR"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("grace")
