"""Views side by side, brought to one size so that none dominates."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from methods.parts.scalings import rescale, scaling_arrays
from methods.view import Matrix, Scaling, View, Views, row_chunks

ROUNDING = 1e-4


def balancing(views: Views) -> list[Scaling]:
    """Each view gets a constant coordinate, its RMS radius, and then its rows go to unit length.

    Unit length alone would keep only a row's angle, and so merge groups that lie along one ray.
    """
    return [Scaling(unit_rows=True, lift=np.array(_lift(view))) for view in views]


def _lift(view: View) -> float:
    """The RMS radius of the rows that are not empty, as absent ones are; 0 if they all have one length.

    There is then no length to keep, and a coordinate would only make a cluster of the empty or filled rows.
    """
    if view.directions:
        return 0
    squares = np.concatenate(
        [row_norms(view.matrix(rows, np.float64), squared=True) for rows in row_chunks([view])]
    )
    filled = squares[squares > 0]
    return float(np.sqrt(filled.mean())) if filled.size and np.ptp(filled) > ROUNDING * filled.max() else 0


def balanced(views: Views, like: Views | None = None) -> list[View]:
    """New rows are balanced `like` the fitted ones."""
    return [view.scaled(scaling) for view, scaling in zip(views, balancing(like or views))]


def balanced_as_stored(views: Views, model: Mapping[str, np.ndarray]) -> list[View]:
    """By the `scaling_arrays` of a model, and at unit row length where it says nothing."""
    return rescale(views, {**scaling_arrays([Scaling(unit_rows=True)] * len(views)), **model})


def side_by_side(views: Views, rows: slice | np.ndarray = slice(None)) -> Matrix:
    """Sparse if most columns are."""
    if 2 * sum(view.width for view in views if view.is_sparse) <= sum(view.width for view in views):
        return np.hstack([view[rows] for view in views])
    matrix = sparse.hstack([sparse.csr_array(view.matrix(rows)) for view in views], format="csr")
    # scikit-learn refuses 64-bit indices.
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix)
    return matrix


def joined(views: Views, rows: slice | np.ndarray = slice(None)) -> Matrix:
    return side_by_side(balanced(views), rows)
