"""What a results folder keeps of the data, so that reports and `predict` need no data set."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from bench.data.dataset import Dataset, Split
from bench.data.prepare import preparation_arrays
from bench.runner.process.inputs import tasks_of
from bench.runner.protocol import sample_rows
from bench.store.record import DataFacts
from methods.parts.filling import donor_arrays
from methods.parts.joining import joined

COMPONENTS = 32
THUMBNAILS = 600
THUMBNAIL_SIDE = 48


def principal_components(points: np.ndarray) -> np.ndarray:
    """At most 32 columns in [-1, 1], as float16: enough for a plot."""
    centred = points.astype(np.float32) - points.mean(axis=0, dtype=np.float32)
    centred /= np.abs(centred).max() or 1
    if centred.shape[1] > COMPONENTS:
        directions, lengths, _ = randomized_svd(centred, COMPONENTS, n_iter=2, random_state=0)
        centred = directions * lengths
    return (centred / (np.abs(centred).max() or 1)).astype(np.float16)


def data_summary(dataset: Dataset) -> tuple[DataFacts, dict[str, np.ndarray]]:
    scored = dataset.scored
    rows = sample_rows(len(scored))
    points = joined(scored.views, rows)
    arrays = {
        **preparation_arrays(dataset),
        **donor_arrays(tasks_of(dataset, 0, False)[0]),
        "present": scored.present,
        "labels": scored.labels,
        "fitted_labels": None if dataset.test is None else dataset.train.labels,
        "sample_rows": rows,
        "preview": principal_components(points if isinstance(points, np.ndarray) else _narrowed(points)),
        "thumbnails": _thumbnails(scored, rows[:THUMBNAILS]),
    }
    facts = DataFacts(
        name=dataset.name,
        source=dataset.source,
        views=list(dataset.view_facts),
        class_names=list(dataset.class_names),
        ids=None if scored.ids is None else list(scored.ids),
    )
    return facts, {name: array for name, array in arrays.items() if array is not None}


def _narrowed(points: object) -> np.ndarray:
    """A sparse matrix's leading directions, without making it dense."""
    directions, lengths, _ = randomized_svd(points, COMPONENTS, n_iter=2, random_state=0)
    return directions * lengths


def _thumbnails(split: Split, rows: np.ndarray) -> np.ndarray | None:
    if split.images is not None:
        from PIL import ImageOps

        size = (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        squares = (ImageOps.fit(split.images[int(row)].convert("RGB"), size) for row in rows)
        return np.stack([np.asarray(square) for square in squares])
    for view in split.views:
        if view.image_shape is not None:
            step = -(-max(view.image_shape[1:]) // THUMBNAIL_SIDE)
            pixels = view[rows].reshape(-1, *view.image_shape).transpose(0, 2, 3, 1)[:, ::step, ::step]
            return ((pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1))).round().astype(np.uint8)
    return None
