"""A label-blind benchmark for multiview clustering, and one call that clusters your own data."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from bench.shadowing import what_hides_methods

if TYPE_CHECKING:
    from bench.applied.clustering import Clusters, cluster
    from bench.applied.model import Model, load_model
    from bench.applied.prediction import predict
    from bench.data.loading import load
    from bench.errors import InputError
    from bench.report.api import table
    from bench.runner.api import run

__version__ = "0.3.0"
__all__ = ["Clusters", "InputError", "Model", "cluster", "load", "load_model", "predict", "run", "table"]

# Imported on first use, so that `--help` and `list` start at once.
_HOMES = {
    "Clusters": "bench.applied.clustering",
    "InputError": "bench.errors",
    "Model": "bench.applied.model",
    "cluster": "bench.applied.clustering",
    "load": "bench.data.loading",
    "load_model": "bench.applied.model",
    "predict": "bench.applied.prediction",
    "run": "bench.runner.api",
    "table": "bench.report.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    if "methods.catalogue" not in sys.modules and (conflict := what_hides_methods()):
        raise ImportError(conflict)
    return getattr(importlib.import_module(_HOMES[name]), name)
