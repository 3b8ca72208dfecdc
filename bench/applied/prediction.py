"""`bench.predict`: the clusters of new rows, under a model file or the models of a results folder."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.applied.model import Model, load_model, not_inductive, stored_method
from bench.applied.stored import NamedRun, chosen_runs
from bench.data.dataset import Split
from bench.errors import InputError
from bench.grouping import listed
from bench.locations import DEFAULT_RESULTS
from bench.method_lookup import find_method
from bench.store.folder import Store
from bench.store.migrations import with_profile
from bench.store.record import Record
from methods.base import Method
from methods.catalogue import catalogue
from methods.model import FittedModel
from methods.parts.cluster_means import Centres
from methods.parts.filling import DONOR_PREFIX

log = logging.getLogger(__name__)


def predict(
    source: Any,
    results: Path | str = DEFAULT_RESULTS,
    *,
    model: Model | Path | str | None = None,
    methods: Any = None,
    dataset: str | None = None,
    seed: int | None = None,
    clusters: int | None = None,
    confidence: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Assign new rows to the clusters of a saved model, or of the runs in a results folder.

    Args:
        source: A path, arrays, frames or an AnnData, laid out as the fitted data was.
        results: The results folder, unless `model` is given.
        model: A model of `bench.cluster`, or its file.
        methods: Names or globs that choose runs. A method of your own that is not installed must be given
            as its class or as `file.py:Class`, since no file is run just because a result names it.
        dataset: Only runs on this data set.
        seed: Only runs with this seed.
        clusters: Only runs with this number of clusters.
        confidence: Whether to add each row's confidence, from 0 to 1.
        **options: How to read files, as for `bench.load`.

    Returns:
        `id` and `cluster` of each row, in the input's order; for runs, after `method`, `dataset` and `seed`.

    Examples:
        >>> import bench, numpy
        >>> points = numpy.array([[0, 0], [0, 1], [9, 8], [9, 9]])
        >>> found = bench.cluster(points, method="kmeans_concat", clusters=2)
        >>> table = bench.predict(points + 0.1, model=found.model)
        >>> table["cluster"].tolist() == found.labels.tolist()
        True
    """
    wanted = listed(methods) if isinstance(methods, str | None) else methods
    wanted = list(wanted) if isinstance(wanted, Sequence) else [wanted]
    if model is not None:
        if len(wanted) > 1 or any(choice is not None for choice in (dataset, seed, clusters)):
            raise InputError(
                "a model is one fit, so there is nothing to choose by method, data set, seed or k"
            )
        model = model if isinstance(model, Model) else load_model(model, *wanted)
        return model.assign(model.read(source, options), confidence, options.get("device"))
    code = {each: find_method(each).cls for each in wanted if not isinstance(each, str) or _names_code(each)}
    names = [code[each].info.name if each in code else each for each in wanted]
    store = Store(results)
    runs = _with_models(store, chosen_runs(results, names, dataset, seed, clusters))
    return pd.concat(
        _of_runs(source, store, runs, list(code.values()), options, confidence), ignore_index=True
    )


def _names_code(text: str) -> bool:
    return ":" in text or text.endswith((".py", ".toml"))


def _of_runs(
    source: Any,
    store: Store,
    runs: Sequence[NamedRun],
    named: Sequence[type[Method]],
    options: Mapping[str, Any],
    confidence: bool,
) -> Iterator[pd.DataFrame]:
    if len(names := sorted({run.record.dataset for run in runs})) > 1:
        raise InputError(f"there are models of {', '.join(names)}; choose one data set with --datasets")
    read: dict[str, Split] = {}
    for run in runs:
        model, key = _model_of(store, run.record, named), run.record.data_key
        rows = read[key] = read.get(key) or model.read(source, options)
        if confidence or rows.present is not None:
            centres = Centres.stored_in(with_profile(store, run.record))
            model = replace(model, fitted=replace(model.fitted, centres=centres))
        yield run.named(model.assign(rows, confidence, options.get("device")))


def _model_of(store: Store, record: Record, named: Sequence[type[Method]]) -> Model:
    facts, preparation = store.data_facts(record.data_key), store.data_arrays(record.data_key)
    if facts is None or not preparation:
        raise InputError(f"{store.folder} lacks the description of the fitted data; repeat the run")
    if not (arrays := store.model(record.id)):
        raise InputError(f"the model of {record.method} is damaged; repeat its run with --save-models")
    method = stored_method(record.method, record.method_reference, record.settings, named)
    donors = {name: array for name, array in preparation.items() if name.startswith(DONOR_PREFIX)}
    fitted = FittedModel(method, record.n_clusters, {**donors, **arrays})
    return Model(fitted, facts.views, preparation, record.seed, record.precision)


def _with_models(store: Store, runs: Sequence[NamedRun]) -> list[NamedRun]:
    kept = [run for run in runs if store.has_model(run.record.id)]
    reasons = dict.fromkeys(_why_no_model(run) for run in runs if not store.has_model(run.record.id))
    if not kept:
        raise InputError(f"{'; '.join(reasons)}. `multiview-bench list methods` shows which methods predict.")
    for reason in reasons:
        log.warning("Left out: %s", reason)
    return kept


def _why_no_model(run: NamedRun) -> str:
    entry = catalogue().get(run.record.method)
    if entry is not None and not entry.info.inductive:
        return not_inductive(run.record.method)
    return f"no model of {run.method} was kept; if it is inductive, repeat its run with --save-models"
