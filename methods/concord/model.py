"""The fitted model: each view's projection, and a classifier on the joined views."""

from collections.abc import Iterator

import numpy as np

from methods.base import Model, Views
from methods.concord import kernel_ridge
from methods.concord.directions import Directions
from methods.concord.sample import Sample, fill, project, side_by_side

BLOCK_ROWS = 1024


def fit_model(sample: Sample, members: np.ndarray) -> dict[str, np.ndarray]:
    model = {"views": np.array(list(sample.directions)), **kernel_ridge.fit(sample.joined, members)}
    model |= {"present": sample.present, "lengths": np.linalg.norm(np.hstack(sample.filled), axis=1)}
    for position, directions in sample.directions.items():
        model |= {f"{position}.{name}": array for name, array in vars(directions).items()}
    return model


def memberships(model: Model, views: Views, present: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Blocks of rows x K memberships. No row depends on another."""
    directions = {position: _directions(model, f"{position}.") for position in model["views"].tolist()}
    n = len(views[0])
    present = np.ones((n, len(views)), bool) if present is None else present
    donors = None if present.all() else _donors(model, list(directions.values()))
    for start in range(0, n, BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, n))
        points = [project(own, views[at].take(rows), present[rows, at]) for at, own in directions.items()]
        if donors:
            points = fill(points, present[rows][:, model["views"]], *donors)
        yield kernel_ridge.memberships(model, side_by_side(points))


def _directions(model: Model, prefix: str) -> Directions:
    return Directions(**{name.removeprefix(prefix): model[name] for name in model if name.startswith(prefix)})


def _donors(model: Model, directions: list[Directions]) -> tuple[list[np.ndarray], np.ndarray]:
    """The fitted rows in each view, and which have it. A model of revision 1 had only complete rows."""
    anchors = model["anchors"]
    present = model.get("present", np.ones((len(anchors), len(directions)), bool))
    lengths = model.get("lengths", np.sqrt(present.sum(axis=1), dtype=np.float32))
    edges = np.cumsum([own.basis.shape[1] + 1 for own in directions])[:-1]
    views = np.hsplit(anchors * lengths[:, None], edges)
    return [view * has[:, None] for view, has in zip(views, present.T)], present
