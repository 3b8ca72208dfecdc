"""Rows as points in a plane."""

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

LANDMARKS = 1500
NEIGHBOURS = 5


def plane(points: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """t-SNE of some rows, and the others among their nearest of those, so that the time is linear in rows."""
    order = np.random.default_rng(0).permutation(len(points))
    # Each cluster's first few rows come first, so that a rare one has a place on the map.
    places = pd.Series(order).groupby(clusters[order]).cumcount().to_numpy()
    landmarks, others = np.split(order[np.argsort(places >= 2 * NEIGHBOURS, kind="stable")], [LANDMARKS])
    found = np.zeros((len(points), 2), np.float32)
    if not np.ptp(points[landmarks], axis=0).any():
        return found
    # t-SNE starts from two principal components, which one column lacks.
    points = points if points.shape[1] > 1 else np.pad(points, [(0, 0), (0, 1)])
    tsne = TSNE(perplexity=min(30, max((len(landmarks) - 1) / 3, 1)), max_iter=500, random_state=0)
    found[landmarks] = tsne.fit_transform(points[landmarks])
    if others.size:
        distances, nearest = (
            NearestNeighbors(n_neighbors=NEIGHBOURS).fit(points[landmarks]).kneighbors(points[others])
        )
        spots = found[landmarks][nearest]
        # Neighbours that lie far from the nearest one count little, or the row would land between islands.
        weights = 1 / (distances + 1e-9) ** 2 / (1 + np.square(spots - spots[:, :1]).sum(axis=2) / 4)
        found[others] = np.einsum("ij,ijk->ik", weights / weights.sum(axis=1, keepdims=True), spots)
    return found
