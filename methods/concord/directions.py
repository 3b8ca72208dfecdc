"""A view as unit vectors in its leading principal directions, whatever its scale, width or storage."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from methods.parts.scalings import COUNTS_MAX_FILL, COUNTS_MIN_COLUMNS
from methods.view import Matrix, View, nonzero, row_chunks

EXACT_UP_TO = 1024
"""Columns. Wider views get a randomised decomposition."""


@dataclass(frozen=True, eq=False)
class Directions:
    """Every field is an array, so that a fitted model can hold it."""

    rarity: np.ndarray
    """Each column's inverse document frequency if the view holds counts; otherwise empty."""
    offset: np.ndarray
    """What is subtracted from dense measurements first; otherwise empty."""
    basis: np.ndarray
    centre: np.ndarray
    lift: np.ndarray
    """A constant extra coordinate. Without it unit length would erase the radius, which in a view
    of few dimensions is much of what there is to know."""

    @classmethod
    def fit(cls, view: View, components: int, seed: int) -> "Directions":
        rows = _read(view)
        rarity = offset = np.zeros(0, np.float32)
        if isinstance(rows, np.ndarray):
            offset = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
            rows -= offset
        elif rows.min() >= 0:
            documents = np.bincount(rows.indices, minlength=view.width)
            rarity = np.log((2 + len(view)) / (1 + documents)).astype(np.float32)
            rows = _damped(rows, rarity)
        largest = nonzero(abs(rows).max())
        basis = principal_axes(rows / largest, components, seed) / largest
        points = (rows @ basis)[_filled(rows) | bool(offset.size)]
        centre = points.mean(axis=0) if len(points) else np.zeros(basis.shape[1], np.float32)
        variances = np.square(points - centre).sum(axis=0) / max(len(points), 1)
        lift = np.sqrt(variances @ variances / nonzero(variances.sum()))
        return cls(rarity, offset, basis, centre, np.asarray(lift))

    def __call__(self, view: View) -> np.ndarray:
        """An empty row of a sparse view says nothing, and stays zero."""
        return np.vstack([self._project(view.matrix(rows)) for rows in row_chunks([view])])

    def _project(self, rows: Matrix) -> np.ndarray:
        if self.offset.size:
            rows = (rows if isinstance(rows, np.ndarray) else rows.toarray()) - self.offset
        elif self.rarity.size:
            rows = _damped(sparse.csr_array(rows), self.rarity)
        points = np.column_stack([rows @ self.basis - self.centre, np.full(rows.shape[0], self.lift)])
        return normalize(points) if self.offset.size else normalize(points) * _filled(rows)[:, None]


def principal_axes(rows: Matrix, count: int, seed: int) -> np.ndarray:
    """At most `count` leading right singular vectors, as columns."""
    count = min(count, *rows.shape)
    if rows.shape[1] > EXACT_UP_TO:
        return randomized_svd(rows, count, n_iter=3, random_state=seed)[2].T
    gram = rows.T @ rows
    axes = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())[1]
    return np.ascontiguousarray(axes[:, ::-1][:, :count])


def _read(view: View) -> Matrix:
    """Sparse if the view is wide and mostly zeros: its content decides, not how it was stored."""
    if view.width < COUNTS_MIN_COLUMNS or view.image_shape:
        return np.asarray(view)
    blocks, filled = [], 0
    for rows in [slice(None)] if view.is_sparse else row_chunks([view]):
        block = view.matrix(rows)
        filled += (block != 0).sum()
        if filled > COUNTS_MAX_FILL * len(view) * view.width:
            return np.asarray(view)
        blocks.append(sparse.csr_array(block))
    matrix = sparse.vstack(blocks, format="csr")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _damped(counts: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """The square root of tf-idf at unit length: no frequent word and no long document dominates."""
    roots = counts.multiply(rarity).tocsr()
    roots.data = np.sign(roots.data) * np.sqrt(np.abs(roots.data))
    return sparse.diags_array(1 / nonzero(np.sqrt(roots.power(2).sum(axis=1)))) @ roots


def _filled(rows: Matrix) -> np.ndarray:
    return (rows != 0).sum(axis=1) > 0
