"""`bench.predict`: the clusters of new rows under stored models."""

import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.applied.assignments import NamedRun, chosen_runs
from bench.applied.explanation import with_profile
from bench.applied.profiles import Centres
from bench.data.dataset import Split
from bench.data.new_rows import load_like
from bench.data.request import Request
from bench.errors import InputError
from bench.locations import DEFAULT_RESULTS
from bench.runner.plan.resolve import method_of
from bench.store.folder import Store
from methods.base import Context, Declined, Method, Task
from methods.catalogue import catalogue
from methods.parts.filling import completed, donors_from

log = logging.getLogger(__name__)


def predict(
    source: Any,
    results: Path | str = DEFAULT_RESULTS,
    *,
    methods: str | Sequence[str] | None = None,
    dataset: str | None = None,
    seed: int | None = None,
    clusters: int | None = None,
    confidence: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Do what `python -m bench predict` does, and return its table.

    `source` is a path, arrays or data frames, laid out as the fitted data was.
    """
    runs = chosen_runs(results, methods, dataset, seed, clusters)
    return pd.concat(predictions(source, Store(results), runs, options, confidence), ignore_index=True)


def predictions(
    source: Any, store: Store, runs: Sequence[NamedRun], options: dict[str, Any], confidence: bool = False
) -> Iterator[pd.DataFrame]:
    runs = _with_models(store, runs)
    if len(names := sorted({run.record.dataset for run in runs})) > 1:
        raise InputError(f"there are models of {', '.join(names)}; choose one data set with --datasets")
    # All is read before any method is imported, so that bad input is refused at once.
    keys = dict.fromkeys(run.record.data_key for run in runs)
    splits = {key: _scaled_rows(source, store, key, options) for key in keys}
    for run in runs:
        split = splits[run.record.data_key]
        try:
            yield run.frame(split.ids, *_assigned(split, store, run, options.get("device"), confidence))
        except Declined as reason:
            raise InputError(f"{run.method} {reason}") from None


def _assigned(
    split: Split, store: Store, run: NamedRun, device: str | None, confidence: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    record = run.record
    if not (model := store.model(record.id)):
        raise InputError(f"the model of {run.method} is damaged; repeat its run with --save-models")
    method = method_of(record, any_revision=True)
    task = _task(split, method, store, run)
    context = Context(record.seed, _device(device), record.precision)
    try:
        clusters = method.assign(model, task, context)
    except KeyError as error:
        raise InputError(
            f"the model of {run.method} lacks {error}, which its code now needs; repeat its run"
        ) from error
    if not confidence:
        return clusters, None
    if (memberships := method.memberships(model, task, context)) is not None:
        return clusters, memberships.max(axis=1).clip(0, 1)
    return clusters, Centres.stored_in(with_profile(store, record, centres=True)).judge(split, clusters)[0]


def _task(split: Split, method: Method, store: Store, run: NamedRun) -> Task:
    """Absent views are filled from the fitted rows, so a row's cluster never depends on other new rows."""
    task = Task(split.views, run.record.n_clusters, split.naming if run.record.uses_class_names else None)
    if split.present is None:
        return task
    if (donors := donors_from(store.data_arrays(run.record.data_key))) is None:
        raise InputError(f"{store.folder} has no rows to fill absent views from; repeating the run adds them")
    return completed(replace(task, present=split.present), method.info, donors)


def _device(asked: str | None) -> str:
    """A method that uses torch has imported it by now."""
    if asked == "cpu" or (asked != "cuda" and "torch" not in sys.modules):
        return "cpu"
    import torch

    if asked == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no GPU")
    return "cuda" if torch.cuda.is_available() else "cpu"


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
