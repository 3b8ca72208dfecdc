"""What a results folder keeps of the data, so that reports and `predict` need no data set."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from bench.data.dataset import Dataset
from bench.data.prepare import preparation_arrays
from bench.runner.protocol import sample_rows
from bench.store.record import DataFacts
from methods.parts.joining import joined
from methods.view import Matrix

COMPONENTS = 32


def principal_components(points: np.ndarray, most: int = COMPONENTS) -> np.ndarray:
    """At most so many columns in [-1, 1], as float16: enough for a plot."""
    centred = points.astype(np.float32) - points.mean(axis=0, dtype=np.float32)
    centred /= np.abs(centred).max() or 1
    if centred.shape[1] > most:
        centred = _leading(centred, most)
    return (centred / (np.abs(centred).max() or 1)).astype(np.float16)


def data_summary(dataset: Dataset) -> tuple[DataFacts, dict[str, np.ndarray]]:
    scored = dataset.scored
    rows = sample_rows(len(scored))
    points = joined(scored.views, rows)
    arrays = {
        **preparation_arrays(dataset),
        "present": scored.present,
        "labels": scored.labels,
        "fitted_labels": None if dataset.test is None else dataset.train.labels,
        "sample_rows": rows,
        "preview": _preview(points, sum(view.width for view in scored.views)),
    }
    facts = DataFacts(
        name=dataset.name,
        source=dataset.source,
        views=list(dataset.view_facts),
        class_names=list(dataset.class_names),
        ids=None if scored.ids is None else list(scored.ids),
    )
    return facts, {name: array for name, array in arrays.items() if array is not None}


def _preview(points: Matrix, width: int) -> np.ndarray:
    """Half as many columns as the data has at most, so that its rows cannot be had back."""
    most = min(COMPONENTS, max(width // 2, 2))
    return principal_components(points if isinstance(points, np.ndarray) else _leading(points, most), most)


def _leading(points: Matrix, count: int) -> np.ndarray:
    """The rows along their leading directions. A sparse matrix is not made dense."""
    directions, lengths, _ = randomized_svd(points, count, n_iter=2, random_state=0)
    return directions * lengths
