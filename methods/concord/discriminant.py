"""Linear discriminant analysis that scores each row as if its own label were unknown."""

import numpy as np
from scipy import linalg

TINY = 1e-3
"""Added to cluster sizes, so that an empty cluster divides nothing by zero."""


def whitened(points: np.ndarray, ridge: float) -> np.ndarray:
    """Centred rows Z with Z Z' = X (X'X + r I)^-1 X', where r is `ridge` times the mean eigenvalue."""
    centred = points - points.mean(axis=0)
    scatter = (centred.T @ centred).astype(np.float64)
    scatter[np.diag_indices_from(scatter)] += ridge * np.trace(scatter) / min(points.shape) + 1e-6
    factor = np.linalg.cholesky(scatter).astype(np.float32)
    return np.ascontiguousarray(linalg.solve_triangular(factor, centred.T, lower=True).T)


class Discriminant:
    """The rows are whitened once; a fit to new labels then costs two thin products and a K x K inverse."""

    def __init__(self, points: np.ndarray, ridge: float) -> None:
        self.rows = whitened(points, ridge)
        self.leverage = np.square(self.rows).sum(axis=1, keepdims=True)

    def scores(self, memberships: np.ndarray) -> np.ndarray:
        """n x K log-likelihoods, up to a constant a row, under Gaussians of one shared covariance.

        A row's own term is taken out of the cluster means. With more columns than rows a plain fit
        would only repeat the labels that it was given.
        """
        n, k = memberships.shape
        sizes = memberships.sum(axis=0) + TINY
        with_means = self.rows @ (self.rows.T @ memberships) - self.leverage * (memberships - sizes / n)
        with_means /= sizes
        between_means = memberships.T @ with_means / sizes[:, None]
        # Woodbury: the scatter within clusters is the identity less the scatter of their means.
        correction = np.linalg.inv(np.eye(k, dtype=np.float32) - sizes[:, None] * between_means)
        return n * (with_means @ correction - np.diag(between_means @ correction) / 2)
