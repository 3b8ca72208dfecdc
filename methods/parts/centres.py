"""k-means as the last step of a method, and its two steps for methods that vary it."""

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.extmath import safe_sparse_dot

from methods.view import Matrix

MINI_BATCH_ABOVE = 100_000


def kmeans(points: Matrix, n_clusters: int, seed: int, restarts: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres of the restart with the lowest inertia; mini-batch above 100,000 rows."""
    if points.shape[0] > MINI_BATCH_ABOVE:
        model = MiniBatchKMeans(n_clusters, n_init=restarts, batch_size=4096, random_state=seed)
    else:
        model = KMeans(n_clusters, n_init=restarts, random_state=seed)
    model.fit(points)
    return model.labels_, model.cluster_centers_


def nearest_centre(points: Matrix, centres: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin(points, centres)


def move_centres(
    points: Matrix, centres: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each centre goes to the weighted mean of its rows. One that has no rows stays."""
    totals = np.bincount(labels, weights, len(centres))
    shares = ((1 if weights is None else weights) / totals[labels]).astype(points.dtype)
    members = sparse.csr_array((shares, (labels, np.arange(len(labels)))), (len(centres), len(labels)))
    return np.where(totals[:, None] > 0, safe_sparse_dot(members, points, dense_output=True), centres)
