"""A second look at the views, with each column weighted by what the other views say of it.

Standardising makes a column of noise as loud as any other. This turns it down again.
"""

import numpy as np
from scipy import sparse

from methods.base import Task
from methods.concord.directions import Directions, read
from methods.concord.sample import Sample, fill, side_by_side
from methods.view import CHUNK_CELLS, Matrix, View, nonzero

COMPONENTS = 64
LEAST_WEIGHT = 0.01


def endorsed(task: Task, sample: Sample, seed: int) -> np.ndarray:
    """The joined views. A lone view is judged by its own graph."""
    points = []
    for number, (position, has) in enumerate(zip(sample.directions, sample.present.T)):
        others = [graph for other, graph in enumerate(sample.view_graphs) if other != number]
        graph = sum(others or sample.view_graphs, sparse.csr_array((len(has), len(has)), dtype=np.float32))
        rows = read(task.views[position].take(np.flatnonzero(has)))
        rows = rows / nonzero(abs(rows).max())
        weights = autocorrelation(rows, graph[has][:, has]).clip(0, 1) + LEAST_WEIGHT
        view = View.of(rows @ sparse.diags_array(weights.astype(np.float32)))
        projected = Directions.fit(view, COMPONENTS, seed)(view)
        points.append(np.zeros((len(has), projected.shape[1]), np.float32))
        points[-1][has] = projected
    return side_by_side(fill(points, sample.present, points, sample.present))


def autocorrelation(rows: Matrix, graph: sparse.csr_array) -> np.ndarray:
    """Each column's correlation between the two ends of an edge."""
    graph = graph / nonzero(graph.sum())
    shares = graph.sum(axis=1)
    if isinstance(rows, np.ndarray):
        rows = rows - shares @ rows
    squared_means = np.square(shares @ rows)
    variances = np.maximum(shares @ (rows * rows) - squared_means, 0)
    # In blocks, since the sum of a row's sparse neighbours is nearly dense.
    size = rows.shape[0] if isinstance(rows, np.ndarray) else 1 + CHUNK_CELLS // rows.shape[1]
    blocks = (slice(start, start + size) for start in range(0, rows.shape[0], size))
    products = sum((rows[own] * (graph[own] @ rows)).sum(axis=0) for own in blocks)
    return (products - squared_means) / nonzero(variances)
