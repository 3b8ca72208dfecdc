"""A label-blind benchmark for multiview clustering: `load`, `run`, `table` and `predict`."""

import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bench.applied.prediction import predict
    from bench.data.loading import load
    from bench.errors import InputError
    from bench.report.api import table
    from bench.runner.api import run

__version__ = "0.2.0"
__all__ = ["InputError", "load", "predict", "run", "table"]

# Imported on first use, so that `--help` and `list` start at once.
_HOMES = {
    "InputError": "bench.errors",
    "load": "bench.data.loading",
    "predict": "bench.applied.prediction",
    "run": "bench.runner.api",
    "table": "bench.report.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    if (methods := importlib.util.find_spec("methods")) and methods.submodule_search_locations is None:
        raise ImportError(
            f"{methods.origin} hides the package `methods`, which bench needs; rename that file"
        )
    return getattr(importlib.import_module(_HOMES[name]), name)
