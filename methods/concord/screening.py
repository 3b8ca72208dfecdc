"""Find the views that add nothing: copies of another view, and noise."""

from collections.abc import Mapping, Sequence

import numpy as np

from methods.base import Task
from methods.view import nonzero

ROWS = 1500
COPY_ALIGNMENT = 0.999
SIGNIFICANT = 6
"""Standard deviations above what independent views would show."""
STRUCTURED = 1.5
"""Times the leading variance that independent columns would show."""


def screen(task: Task, points: Mapping[int, np.ndarray], seed: int) -> list[int | None]:
    """For each view, the view that stands for it: itself, an earlier one that it copies, or None.

    Noise neither depends on another view nor has structure of its own. If all are noise, all stay.
    `points` are the features of the views that any row has; the rows must be in random order.
    """
    n, positions = min(task.n_samples, ROWS), list(points)
    originals = {position: position for position in positions}
    if len(points) > 1 and n >= 4:
        alignment = alignments([view[:n] for view in points.values()])
        for position, row in zip(positions, alignment):
            if (copied := np.flatnonzero(row > COPY_ALIGNMENT)).size:
                originals[position] = originals[positions[copied[0]]]
        others = np.not_equal.outer(list(originals.values()), list(originals.values()))
        supported = (others & (alignment * np.sqrt(n * (n - 3) / 2) > SIGNIFICANT)).any(axis=1)
        useful = {
            v
            for v in set(originals.values())
            if supported[positions.index(v)]
            or has_structure(task.views[v][np.flatnonzero(task.present[:, v])[:n]], seed)
        }
        originals = {v: original for v, original in originals.items() if original in useful or not useful}
    return [originals.get(position) for position in range(len(task.views))]


def alignments(views: Sequence[np.ndarray]) -> np.ndarray:
    """The cosines between the views' U-centred Gram matrices (Székely and Rizzo, 2014).

    For independent views of n rows they have mean 0 and variance 2 / (n (n - 3)).
    """
    n = len(views[0])
    grams = np.empty((len(views), n * n), np.float32)
    for position, view in enumerate(views):
        centred = view - view.mean(axis=0, dtype=np.float64).astype(np.float32)
        gram = centred @ centred.T
        np.fill_diagonal(gram, 0)
        sums = gram.sum(axis=0) / (n - 2)
        gram += sums.sum() / (n - 1) - sums - sums[:, None]
        np.fill_diagonal(gram, 0)
        grams[position] = gram.ravel()
    products = (grams @ grams.T).astype(np.float64)
    lengths = nonzero(np.sqrt(np.diag(products)))
    return products / lengths / lengths[:, None]


def has_structure(columns: np.ndarray, seed: int) -> bool:
    """Parallel analysis (Horn, 1965): whether shuffling each column apart lowers the leading variance."""
    rng = np.random.default_rng(seed)
    centred = columns - columns.mean(axis=0)
    centred /= nonzero(np.abs(centred).max())
    return _leading_variance(centred, rng) > STRUCTURED * _leading_variance(
        rng.permuted(centred, axis=0), rng
    )


def _leading_variance(centred: np.ndarray, rng: np.random.Generator) -> float:
    vector = rng.standard_normal(len(centred), np.float32)
    for _ in range(20):
        vector = centred @ (centred.T @ (vector / nonzero(np.linalg.norm(vector))))
    return float(np.linalg.norm(vector))
