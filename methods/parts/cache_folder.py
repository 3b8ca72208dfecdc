import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """Where downloads, extracted features and compiled kernels are kept."""
    return Path(os.environ.get("BENCH_CACHE_DIR") or user_cache_path("multiview-bench"))
