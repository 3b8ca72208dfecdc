"""The rules that every method is run under: which rows are sampled, and new rows without a `predict`."""

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from methods.parts.joining import balanced, side_by_side
from methods.view import Views, row_chunks

SAMPLE_ROWS = 2000
EXTENSION_NEIGHBOURS = 10
EXTENSION_ROWS = 50_000


def sample_rows(n_rows: int) -> np.ndarray:
    """The fixed random rows behind label-free scores and plots."""
    return np.random.default_rng(0).permutation(n_rows)[:SAMPLE_ROWS]


def extend(fitted: Views, labels: np.ndarray, new: Views) -> np.ndarray:
    """A distance-weighted vote of the 10 nearest fitted rows, in the joined views at unit row length."""
    known, new = slice(EXTENSION_ROWS), balanced(new, like=fitted)
    voters = KNeighborsClassifier(min(EXTENSION_NEIGHBOURS, len(labels)), weights="distance")
    voters.fit(side_by_side(balanced(fitted), known), labels[known])
    return np.concatenate([voters.predict(side_by_side(new, rows)) for rows in row_chunks(new)])
