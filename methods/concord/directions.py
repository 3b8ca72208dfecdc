"""A view as unit vectors in its leading principal directions, whatever its scale, width or storage."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from methods.parts.scalings import COUNTS_MAX_FILL, COUNTS_MIN_COLUMNS
from methods.view import Matrix, View, nonzero, row_chunks

EXACT_UP_TO = 1024
"""Columns. Wider views get a randomised decomposition."""
USUAL_SHARE = 0.95
WILD = 30
"""Times the distance from a column's median within which the usual share of the rows lies."""
SKEWED = 1
FEWEST_BINS = 16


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
    floor: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    """The least value of each long-tailed column of a dense histogram, and NaN for other columns."""

    @classmethod
    def fit(cls, view: View, components: int, seed: int) -> "Directions":
        rows = read(view)
        rarity = offset = floor = np.zeros(0, np.float32)
        stretch = np.ones(view.width, np.float32)
        if isinstance(rows, np.ndarray):
            rows, stretch = _without_wild_rows(rows)
            spreads, skews = _spreads_and_skews(rows)
            floor = np.where(_is_histogram(skews) & (skews > SKEWED), rows.min(axis=0), np.nan)
            rows = _rooted(rows, floor)
            stretch *= np.where(np.isnan(floor), 1, spreads / nonzero(_spreads_and_skews(rows)[0]))
            offset = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
            rows -= offset
            rows *= stretch
        elif rows.min() >= 0:
            documents = np.bincount(rows.indices, minlength=view.width)
            rarity = np.log((2 + len(view)) / (1 + documents)).astype(np.float32)
            rows = _damped(rows, rarity)
        largest = nonzero(abs(rows).max())
        # SciPy's division would make a sparse matrix float64.
        shrunk = (
            rows / largest if isinstance(rows, np.ndarray) else _by_columns(rows * np.float32(1 / largest))
        )
        basis = principal_axes(shrunk, components, seed) / largest
        points = (_by_columns(rows) @ basis)[_filled(rows) | bool(offset.size)]
        centre = points.mean(axis=0) if len(points) else np.zeros(basis.shape[1], np.float32)
        variances = np.square(points - centre).sum(axis=0) / max(len(points), 1)
        lift = np.sqrt(variances @ variances / nonzero(variances.sum()))
        return cls(rarity, offset, basis * stretch[:, None], centre, np.asarray(lift), floor)

    def __call__(self, view: View) -> np.ndarray:
        """An empty row of a sparse view says nothing, and stays zero."""
        return np.vstack([self._project(view.matrix(rows)) for rows in row_chunks([view])])

    def _project(self, rows: Matrix) -> np.ndarray:
        if self.offset.size:
            rows = _rooted(rows if isinstance(rows, np.ndarray) else rows.toarray(), self.floor) - self.offset
        elif self.rarity.size:
            rows = _damped(sparse.csr_array(rows), self.rarity)
        points = np.column_stack(
            [_by_columns(rows) @ self.basis - self.centre, np.full(rows.shape[0], self.lift)]
        )
        return normalize(points) if self.offset.size else normalize(points) * _filled(rows)[:, None]


def principal_axes(rows: Matrix, count: int, seed: int) -> np.ndarray:
    """At most `count` leading right singular vectors, as columns."""
    count = min(count, *rows.shape)
    if rows.shape[1] > EXACT_UP_TO:
        return randomized_svd(rows, count, n_iter=3, random_state=seed)[2].T
    gram = rows.T @ rows
    axes = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())[1]
    return np.ascontiguousarray(axes[:, ::-1][:, :count])


def _by_columns(rows: Matrix) -> Matrix:
    """A wide sparse matrix multiplies three times as fast by columns, as the tall factor is read in order."""
    return rows if isinstance(rows, np.ndarray) or rows.shape[1] <= rows.shape[0] else rows.tocsc()


def read(view: View) -> Matrix:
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


def _without_wild_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows less a few with a value like 9999, and by what to multiply each column.

    Standardising has squeezed the columns that hold such a value, so they are stretched again.
    """
    stretch = np.ones(rows.shape[1], np.float32)
    # The rows are in random order, so the first few stand for all.
    distances = np.abs(rows - np.median(rows[:500], axis=0))
    reach = np.quantile(distances[:500], USUAL_SHARE, axis=0, method="lower")
    usual = ~((distances / WILD > reach) & (reach > 0)).any(axis=1)
    if usual.all() or (~usual).sum() > max(1, (1 - USUAL_SHARE) * len(rows)):
        return rows, stretch
    spreads = rows.std(axis=0, dtype=np.float64)
    if np.allclose(spreads[spreads > 0], 1, atol=0.05):
        stretch /= nonzero(rows[usual].std(axis=0, dtype=np.float64))
    return rows[usual], stretch


def _spreads_and_skews(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scores = rows - rows.mean(axis=0, dtype=np.float64)
    spreads = np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(rows))
    scores /= nonzero(spreads)
    return spreads, np.einsum("ij,ij,ij->j", scores, scores, scores) / len(rows)


def _is_histogram(skews: np.ndarray) -> bool:
    """Nearly all of its columns lean one way. A small, far cluster skews columns too, but both ways."""
    return len(skews) >= FEWEST_BINS and bool(np.mean(skews < 0) < 0.2)


def _rooted(rows: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The square root of the skewed columns, so that a histogram's few tall bins do not decide."""
    if not (skewed := np.flatnonzero(np.isfinite(floor))).size:
        return rows
    rows = rows.copy()
    rows[:, skewed] = np.sqrt(np.maximum(rows[:, skewed] - floor[skewed], 0))
    return rows


def _damped(counts: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """The square root of tf-idf at unit length: no frequent word and no long document dominates."""
    roots = counts.multiply(rarity).tocsr()
    roots.data = np.sign(roots.data) * np.sqrt(np.abs(roots.data))
    return sparse.diags_array(1 / nonzero(np.sqrt(roots.power(2).sum(axis=1)))) @ roots


def _filled(rows: Matrix) -> np.ndarray:
    return (rows != 0).sum(axis=1) > 0
