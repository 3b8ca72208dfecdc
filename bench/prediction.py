"""`bench.predict`: the clusters of new rows under stored models."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench.assignments import NamedRun, chosen_runs
from bench.data.dataset import Split
from bench.data.new_rows import load_like
from bench.data.request import Request
from bench.errors import InputError
from bench.locations import DEFAULT_RESULTS
from bench.runner.resolve import method_of
from bench.store import Store
from methods.catalogue import catalogue

log = logging.getLogger(__name__)


def predict(
    source: Any,
    results: Path | str = DEFAULT_RESULTS,
    *,
    methods: str | Sequence[str] | None = None,
    dataset: str | None = None,
    seed: int | None = None,
    clusters: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Do what `python -m bench predict` does, and return its table.

    `source` is a path, arrays or data frames, laid out as the fitted data was.
    """
    runs = chosen_runs(results, methods, dataset, seed, clusters)
    return pd.concat(predictions(source, Store(results), runs, options), ignore_index=True)


def predictions(
    source: Any, store: Store, runs: Sequence[NamedRun], options: dict[str, Any]
) -> Iterator[pd.DataFrame]:
    runs = _with_models(store, runs)
    if len(names := sorted({run.record.dataset for run in runs})) > 1:
        raise InputError(f"there are models of {', '.join(names)}; choose one data set with --datasets")
    # All is read before any method is imported, so that bad input is refused at once.
    keys = dict.fromkeys(run.record.data_key for run in runs)
    splits = {key: _scaled_rows(source, store, key, options) for key in keys}

    import torch

    from methods.base import Context, Declined, Task

    device = "cuda" if options.get("device") != "cpu" and torch.cuda.is_available() else "cpu"
    if options.get("device") == "cuda" and device == "cpu":
        raise InputError("--device cuda was asked for, but torch finds no GPU")
    for run in runs:
        record, split = run.record, splits[run.record.data_key]
        if not (model := store.model(record.id)):
            raise InputError(f"the model of {run.method} is damaged; repeat its run with --save-models")
        task = Task(split.views, record.n_clusters, split.naming if record.uses_class_names else None)
        try:
            found = method_of(record).assign(model, task, Context(record.seed, device, record.precision))
        except Declined as reason:
            raise InputError(f"{run.method} {reason}") from None
        yield run.frame(split.ids, found)


def _with_models(store: Store, runs: Sequence[NamedRun]) -> list[NamedRun]:
    kept = [run for run in runs if store.has_model(run.record.id)]
    reasons = dict.fromkeys(_why_no_model(run) for run in runs if not store.has_model(run.record.id))
    if not kept:
        raise InputError(f"{'; '.join(reasons)}. `python -m bench list methods` shows which methods predict.")
    for reason in reasons:
        log.warning("Left out: %s", reason)
    return kept


def _why_no_model(run: NamedRun) -> str:
    entry = catalogue().get(run.record.method)
    if entry is not None and not entry.info.inductive:
        return f"{run.record.method} is not inductive, so it cannot assign new rows"
    return f"no model of {run.method} was kept; if it is inductive, repeat its run with --save-models"


def _scaled_rows(source: Any, store: Store, key: str, options: dict[str, Any]) -> Split:
    """Scaled as the fitted rows were, never by the new rows' own statistics."""
    facts, arrays = store.data_facts(key), store.data_arrays(key)
    if facts is None or not arrays:
        raise InputError(f"{store.folder} lacks the description of the fitted data; repeat the run")
    data = load_like(source, facts.views, arrays, Request.of(options))
    for warning in data.warnings:
        log.warning("%s: %s", data.name, warning)
    return data.train
