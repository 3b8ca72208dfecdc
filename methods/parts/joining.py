"""Views side by side, brought to one size so that none dominates."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from methods.parts.scalings import rescale, standard
from methods.view import Matrix, Scaling, View, Views

UNIT_ROWS = Scaling(unit_rows=True)


def balancing(views: Views) -> list[Scaling]:
    """Rows to unit length. That would leave only the sign of a single column, which gets unit variance."""
    return [standard(view) if view.width == 1 else UNIT_ROWS for view in views]


def balanced(views: Views, like: Views | None = None) -> list[View]:
    """New rows are balanced `like` the fitted ones."""
    return [view.scaled(scaling) for view, scaling in zip(views, balancing(like or views))]


def balanced_as_stored(views: Views, model: Mapping[str, np.ndarray]) -> list[View]:
    """By the `scaling_arrays` of a model. One that holds none had every view at unit row length."""
    if any(name.startswith("scaling.") for name in model):
        return rescale(views, model)
    return [view.scaled(UNIT_ROWS) for view in views]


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
