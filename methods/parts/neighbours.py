"""Nearest neighbours at a cost that is linear in the rows."""

import math
import warnings

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from methods.parts.anchors import squared_distances
from methods.view import CHUNK_CELLS, Matrix

EXACT_UP_TO = 2500
CELL_ROWS = 300
PROBED_CELLS = 6


class NeighbourIndex:
    """An inverted file: k-means cuts the rows into cells, and a query searches the cells nearest to it."""

    def __init__(self, points: Matrix, seed: int) -> None:
        self.size = points.shape[0]
        # float32 would lose the distances of dense rows under a large mean.
        self.origin = points.mean(axis=0) if isinstance(points, np.ndarray) else None
        points = self._centred(points)
        count = math.ceil(self.size / CELL_ROWS) if self.size > EXACT_UP_TO else 1
        with warnings.catch_warnings():
            # Repeated rows can leave cells empty.
            warnings.simplefilter("ignore", ConvergenceWarning)
            cells = KMeans(count, init="random", n_init=1, max_iter=5, random_state=seed).fit(points)
        used = np.unique(cells.labels_)
        self.centres = cells.cluster_centers_[used]
        self.members = [np.flatnonzero(cells.labels_ == cell) for cell in used]
        self.cells = [points[members] for members in self.members]

    def graph(self, queries: Matrix, count: int) -> sparse.csr_array:
        """Ones that link each query to its `count` nearest rows, or to all that its cells hold."""
        queries = self._centred(queries)
        probed = nearest(queries, self.centres, PROBED_CELLS)[1]
        found = np.zeros((*probed.shape, count), np.int32)
        squares = np.full(found.shape, np.inf, np.float32)
        for cell, (members, points) in enumerate(zip(self.members, self.cells)):
            rows, turns = np.nonzero(probed == cell)
            if len(rows):
                distances, places = nearest(queries[rows], points, count)
                squares[rows, turns, : places.shape[1]] = distances
                found[rows, turns, : places.shape[1]] = members[places]
        squares, best = _smallest(squares.reshape(len(probed), -1), count)
        columns = np.take_along_axis(found.reshape(len(probed), -1), best, axis=1)
        real = np.isfinite(squares)
        links = (np.nonzero(real)[0].astype(np.int32), columns[real])
        return sparse.csr_array((np.ones(real.sum(), np.float32), links), (len(probed), self.size))

    def _centred(self, points: Matrix) -> Matrix:
        return points if self.origin is None else points - self.origin


def nearest(points: Matrix, anchors: Matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's squared distances to its `count` nearest anchors, and which they are, in no order."""
    size = math.ceil(CHUNK_CELLS / 8 / anchors.shape[0])
    blocks = (points[start : start + size] for start in range(0, points.shape[0], size))
    squares, places = zip(*(_smallest(squared_distances(block, anchors), count) for block in blocks))
    return np.vstack(squares), np.vstack(places)


def _smallest(values: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    places = np.argpartition(values, min(count, values.shape[1]) - 1, axis=1)[:, :count].copy()
    return np.take_along_axis(values, places, axis=1), places
