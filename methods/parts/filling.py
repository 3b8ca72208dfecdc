"""Absent views, filled from each row's nearest neighbours in the views that it has."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from methods.base import Declined, Info, Task
from methods.view import Matrix, View

NEIGHBOURS = 5
DONORS = 4096
"""Rows that are searched for each view. The cap keeps the time linear in the number of rows."""
CHUNK_ROWS = 512
STORED_CELLS = 2**21
STORED_DONORS = range(100, 2001)
DONOR_PREFIX = "donors."


def completed(task: Task, info: Info, donors: Task | None = None, neighbours: int = NEIGHBOURS) -> Task:
    """The task as this method takes it: with zeros in its absent rows, or with those filled from `donors`.

    Donors are rows scaled alike, by default the task's own. What an absent row holds is never used.
    """
    if task.present.all():
        return task
    views = list(task.views)
    for position in np.flatnonzero(~task.present.all(axis=0)).tolist():
        view, has = task.views[position], task.present[:, position]
        if info.takes_absent_views:
            views[position] = _with_rows(view, has, sparse.csr_array((np.sum(~has), view.width), dtype="f4"))
        else:
            means = _from_neighbours(task, donors or task, position, neighbours)
            views[position] = _with_rows(view, has, means)
    present = task.present if info.takes_absent_views else np.ones_like(task.present)
    return replace(task, views=views, present=present)


def _with_rows(view: View, has: np.ndarray, others: Matrix) -> View:
    """A copy of the view, with `others` in the rows that it lacks."""
    if view.is_sparse:
        stacked = sparse.vstack([view.matrix(np.flatnonzero(has)), sparse.csr_array(others)], format="csr")
        whole = stacked[np.argsort(np.argsort(~has, kind="stable"))]
        whole.indices, whole.indptr = sparse.safely_cast_index_arrays(whole)
    else:
        whole = np.asarray(view)
        whole[~has] = others if isinstance(others, np.ndarray) else others.toarray()
    directions = any(step.unit_rows for step in view.scalings[-1:])
    return View(view.name, whole, view.image_shape, directions=directions)


def _from_neighbours(task: Task, donors: Task, target: int, neighbours: int) -> Matrix:
    """For each row that lacks the target view, that view's mean over the row's nearest donors."""
    lacking = np.flatnonzero(~task.present[:, target])
    givers = donors.take(_best_donors(donors.present, target, DONORS))
    if not givers.n_samples:
        raise Declined(f"needs whole rows, and no row has view {task.views[target].name} to fill from")
    count = min(neighbours, givers.n_samples)
    guides = {
        position: _Guide(view, has)
        for position, (view, has) in enumerate(zip(givers.views, givers.present.T))
        if position != target and has.any()
    }
    nearest = np.empty((len(lacking), count), np.int32)
    for start in range(0, len(lacking), CHUNK_ROWS):
        rows = lacking[start : start + CHUNK_ROWS]
        closeness = np.zeros((len(rows), givers.n_samples), np.float32)
        for position, guide in guides.items():
            if (has := task.present[rows, position]).any():
                closeness[has] += guide.closeness(task.views[position].matrix(rows[has]))
        nearest[start : start + CHUNK_ROWS] = np.argpartition(closeness, -count, axis=1)[:, -count:]
    shares = np.full(nearest.size, 1 / count, np.float32)
    layout = nearest.ravel(), np.arange(0, nearest.size + 1, count)
    means = sparse.csr_array((shares, *layout), (len(lacking), givers.n_samples))
    return means @ givers.views[target].matrix()


def _best_donors(present: np.ndarray, view: int, count: int) -> np.ndarray:
    """Rows that have the view: those with most views first, and at random among equals."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(present[:, view]))
    return rows[np.argsort(-present[rows].sum(axis=1), kind="stable")[:count]]


class _Guide:
    """The donors in one view, which tell how close a row is to each of them."""

    def __init__(self, view: View, has: np.ndarray) -> None:
        self.has = has
        points = view.matrix(np.flatnonzero(has), np.float64)
        # Centred, distances keep their digits; a sparse view cannot be.
        self.origin = points.mean(axis=0) if isinstance(points, np.ndarray) else None
        points = points if self.origin is None else points - self.origin
        self.lengths = row_norms(points, squared=True)
        variance = self.lengths.mean() - np.square(points.mean(axis=0)).sum()
        self.unit = np.sqrt(variance) if variance > 0 else np.inf
        self.points = (points / self.unit).astype(np.float32)
        self.lengths = (self.lengths / self.unit**2).astype(np.float32)

    def closeness(self, rows: Matrix) -> np.ndarray:
        """How far each squared distance lies below the row's mean one, in units of the view's variance.

        So views count alike, and a donor that lacks this view gets 0, as an average donor does.
        """
        if self.origin is not None:
            rows = rows - self.origin
        near = safe_sparse_dot((rows * (2 / self.unit)).astype(np.float32), self.points.T, dense_output=True)
        near -= self.lengths
        near -= near.mean(axis=1, keepdims=True)
        if self.has.all():
            return near
        spread = np.zeros((len(near), len(self.has)), np.float32)
        spread[:, self.has] = near
        return spread


def donor_arrays(task: Task) -> dict[str, np.ndarray]:
    """A sample of the rows as named arrays, to fill new rows from later. Wide views give fewer rows."""
    cells = sum(v.stored.size / v.stored.shape[0] if v.is_sparse else v.width for v in task.views)
    count = int(np.clip(STORED_CELLS / max(cells, 1), STORED_DONORS[0], STORED_DONORS[-1]))
    rows = np.unique(np.hstack([_best_donors(task.present, view, count) for view in range(len(task.views))]))
    arrays = {"donors.present": task.present[rows]}
    for position, view in enumerate(task.views):
        matrix = view.matrix(rows)
        if isinstance(matrix, np.ndarray):
            arrays[f"donors.{position}"] = matrix
        else:
            parts = ("data", "indices", "indptr", "shape")
            arrays |= {f"donors.{position}.{part}": np.asarray(getattr(matrix, part)) for part in parts}
    return arrays


def donors_from(arrays: Mapping[str, np.ndarray]) -> Task | None:
    """What `donor_arrays` kept, if these arrays hold it."""
    if (present := arrays.get("donors.present")) is None:
        return None

    def matrix(name: str) -> Matrix:
        if name in arrays:
            return arrays[name]
        parts = tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr"))
        return sparse.csr_array(parts, tuple(arrays[f"{name}.shape"]))

    return Task([View.of(matrix(f"donors.{view}")) for view in range(present.shape[1])], 0, present=present)
