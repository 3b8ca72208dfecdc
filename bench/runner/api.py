"""`bench.run`."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from humanfriendly import InvalidSize, parse_size
from pydantic import BaseModel

from bench.corruptions import Asked
from bench.errors import InputError
from bench.grouping import listed
from bench.locations import DEFAULT_RESULTS
from bench.method_lookup import by_setting
from bench.runner.coordinator import execute
from bench.runner.plan.cluster_count import Clusters
from bench.runner.plan.grid import Grid, plan
from bench.runner.plan.settings import RequestedMethod
from bench.runner.process.resources import Resources
from bench.store.folder import Store
from bench.store.record import Effort


def run(
    methods: Any = (),
    datasets: Any = (),
    *,
    suite: str | None = None,
    clusters: Clusters = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    corrupt: Asked | None = None,
    effort: Effort | None = None,
    preset: str | None = None,
    precision: Literal["float32", "bfloat16"] = "float32",
    results: str | Path = DEFAULT_RESULTS,
    jobs: int | None = None,
    threads: int | None = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    timeout: float | None = None,
    max_memory: int | str | None = None,
    save_models: bool = False,
    scheduler: str | None = None,
    tracking_uri: str | None = None,
    force: bool = False,
    debug: bool = False,
    **data_options: Any,
) -> pd.DataFrame:
    """Run methods on data sets, as `multiview-bench run` does. Stored runs are reused.

    Args:
        methods: Names, paths, functions, classes or instances, of `Method` or of scikit-learn clusterers.
        datasets: Anything that `bench.load` takes or gives, or a list of names, paths and loaded data sets.
        suite: A named grid or its file, which `methods` and `datasets` narrow.
        clusters: A number or "auto". By default it is the card's, or else the number of classes.
        seeds: How many, counted from 0. The default is the suite's, or 3.
        settings: Values by `method.setting`, or by `setting` for every method that has it.
        vary: Lists of values to try, named as `settings` are.
        corrupt: Rates by kind, such as `{"missing": [0.3, 0.5]}`.
        effort: "quick" is a method's short schedule.
        preset: Label-tuned settings for each data set, such as "paper".
        precision: The number format of a network's products.
        results: The folder in which runs are stored.
        jobs: How many runs go at once.
        threads: How many each run has.
        device: "auto" takes a CUDA GPU if there is one.
        timeout: Seconds for each run.
        max_memory: Bytes for each run, or a text such as "8GB".
        save_models: Keep models of over 20 MB too.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        tracking_uri: An MLflow server to log to as well.
        force: Run again what is stored.
        debug: Run in this process, with printing and breakpoints, and store nothing.
        **data_options: Keywords of `bench.load`, such as `labels` and `data_dir`.

    Returns:
        A row for each run, with its record and its `assignments` in the input's order.

    Examples:
        >>> import bench
        >>> runs = bench.run("kmeans_concat", "breast_cancer", seeds=1, debug=True)
        >>> runs.status[0], len(runs.assignments[0])
        ('ok', 569)
    """
    if effort not in (None, "quick", "full") or precision not in ("float32", "bfloat16"):
        raise InputError(f"effort is quick or full, precision float32 or bfloat16; got {effort}, {precision}")
    try:
        memory = parse_size(max_memory, binary=True) if isinstance(max_memory, str) else max_memory
    except InvalidSize as error:
        raise InputError(f"max_memory: {error}") from error
    tracking_uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    resources = Resources(
        results,
        jobs,
        threads,
        device,
        timeout,
        memory,
        save_models,
        scheduler,
        tracking_uri,
        force=force,
        debug=debug,
    )
    settings, vary = by_setting("settings", settings), by_setting("vary", vary)
    for name, values in vary.items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise InputError(f"vary takes a list of values for each setting; got {name}={values!r}")
    if isinstance(methods, str):
        methods = listed(methods)
    elif isinstance(methods, type | BaseModel) or not isinstance(methods, Iterable):
        methods = [methods]
    methods, clusters = _with_own_k(list(methods), clusters)
    grid = Grid(
        methods,
        _sources(datasets),
        suite,
        {**data_options, "device": device},
        clusters,
        seeds,
        settings,
        effort,
        preset,
        precision,
        vary={name: list(values) for name, values in vary.items()},
        corrupt=corrupt or (),
    )
    done = execute(plan(grid, results).runs, resources)
    store = Store(results, must_exist=False)
    return pd.DataFrame(
        {
            **result.flat(),
            "assignments": result.assignments if debug else store.arrays(result.record.id).get("assignments"),
        }
        for result in done
    )


def _with_own_k(methods: list[Any], clusters: Clusters) -> tuple[list[Any], Clusters]:
    """The k that a scikit-learn instance was made with is the grid's, and no setting."""
    chosen = []
    for method in methods:
        if hasattr(method, "get_params") and not isinstance(method, type):
            from methods.parts.sklearn_adapter import count_parameter

            count, method = count_parameter(method), RequestedMethod.of(method)
            if (k := method.settings.pop(count, None)) is not None:
                if clusters not in (None, k):
                    raise InputError(f"a grid has one k, but {count}={k} meets clusters={clusters!r}")
                clusters = k
        chosen.append(method)
    return chosen, clusters


def _sources(datasets: Any) -> list[Any]:
    """A list of arrays is one data set's views, not several data sets."""
    if isinstance(datasets, list | tuple) and not any(hasattr(item, "shape") for item in datasets):
        return list(datasets)
    return [datasets]
