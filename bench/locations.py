"""Where the shipped files and the user's caches are."""

from pathlib import Path

from methods.parts.cache_folder import cache_dir as cache_dir

DEFAULT_RESULTS = Path("results/local")
_PACKAGE = Path(__file__).parent


def _shipped(in_wheel: str, in_checkout: str) -> Path:
    packaged = _PACKAGE / in_wheel
    return packaged if packaged.is_dir() else _PACKAGE.parent / in_checkout


CARDS = _shipped("cards", "datasets")
SUITES = CARDS / "suites"
PRESETS = CARDS / "presets"
PUBLISHED = _shipped("published", "results/published")
REFERENCE = _shipped("reference", "results/reference")
