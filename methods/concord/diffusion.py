"""Nearest-neighbour graphs by cosine, and the slowest modes of a random walk on a graph."""

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from methods.view import nonzero

BLOCK_ROWS = 512


def neighbour_graph(points: np.ndarray, neighbours: int) -> sparse.csr_array:
    """Weight 1 between mutual neighbours and 1/2 between one-sided ones. A zero row has none."""
    points, n = normalize(points), len(points)
    count = min(neighbours, n - 1)
    nearest, alike = np.empty((n, count), np.int32), np.empty((n, count), np.float32)
    for start in range(0, n, BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        cosines = points[rows] @ points.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        nearest[rows] = np.argpartition(cosines, -count, axis=1)[:, n - count :]
        alike[rows] = np.take_along_axis(cosines, nearest[rows], axis=1) > 0
    graph = sparse.csr_array((alike.ravel(), nearest.ravel(), count * np.arange(n + 1)), shape=(n, n))
    return (graph + graph.T) / 2


def slow_modes(graph: sparse.csr_array, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of the normalised adjacency, ascending and at least 0, and their vectors.

    By subspace iteration, which unlike Lanczos finds every copy of the eigenvalue 1 that a graph
    in several pieces has.
    """
    scale = sparse.diags_array(1 / np.sqrt(nonzero(graph.sum(axis=1))))
    walk = (scale @ graph @ scale).astype(np.float32)
    n = walk.shape[0]
    vectors = np.random.default_rng(seed).standard_normal((n, min(n, count + 10)), np.float32)
    for _ in range(5):
        for _ in range(8):
            # The shift keeps negative eigenvalues from competing.
            vectors = walk @ vectors + vectors / 3
        vectors = np.ascontiguousarray(linalg.qr(vectors, mode="economic", check_finite=False)[0])
    values, rotation = np.linalg.eigh(vectors.T @ (walk @ vectors))
    return np.maximum(values[-count:], 0), vectors @ rotation[:, -count:]


def diffusion_map(values: np.ndarray, vectors: np.ndarray, steps: int) -> np.ndarray:
    """Unit rows that are close where walks of that many steps end in the same places."""
    return normalize(vectors * values**steps)
