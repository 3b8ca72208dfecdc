"""Anchors: a few points that stand for a view, so that a graph needs n x m numbers and not n x n."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from methods.parts.centres import kmeans
from methods.view import Matrix, View


def points_of(view: View, dtype: type = np.float32) -> Matrix:
    """The whole view, for methods that look only at distances.

    A dense view is centred, as float32 would lose its distances under a large mean. A sparse one stays so.
    """
    points = view.matrix(dtype=dtype)
    if isinstance(points, np.ndarray):
        points -= points.mean(axis=0, dtype=np.float64).astype(dtype)
    else:
        # scikit-learn refuses 64-bit indices.
        points.indices, points.indptr = sparse.safely_cast_index_arrays(points)
    return points


def kmeans_anchors(points: Matrix, count: int, seed: int, restarts: int) -> np.ndarray:
    return kmeans(points, min(count, points.shape[0]), seed, restarts)[1]


def squared_distances(points: Matrix, anchors: Matrix) -> np.ndarray:
    """n x m, in the points' own precision: scikit-learn's goes through float64, at twice the cost."""
    distances = safe_sparse_dot(points, anchors.T, dense_output=True)
    distances *= -2
    distances += row_norms(points, squared=True)[:, None]
    distances += row_norms(anchors, squared=True)
    return np.maximum(distances, 0, out=distances)


def gaussian_in_place(squared: np.ndarray, sigma: float) -> np.ndarray:
    """exp(-d^2 / 2 sigma^2). A width of 0, where most rows coincide, becomes the typical distance."""
    variance = sigma**2 or float(squared.mean()) or 1.0
    squared *= -0.5 / variance
    # Anything smaller would give subnormal products, which are many times slower.
    np.maximum(squared, -40, out=squared)
    return np.exp(squared, out=squared)
