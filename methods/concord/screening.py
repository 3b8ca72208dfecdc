"""Find the views that add nothing: copies of another view, and noise."""

from collections.abc import Sequence

import numpy as np

from methods.view import Views, nonzero

ROWS = 1500
COPY_ALIGNMENT = 0.999
SIGNIFICANT = 6
"""Standard deviations above what independent views would show."""
STRUCTURED = 1.5
"""Times the leading variance that independent columns would show."""


def screen(views: Views, points: Sequence[np.ndarray], seed: int) -> list[int | None]:
    """For each view, the view that stands for it: itself, an earlier one that it copies, or None.

    Noise neither depends on another view nor has structure of its own. If all are noise, all stay.
    `points` are the views' features; the rows must be in random order.
    """
    n = min(len(points[0]), ROWS)
    if len(views) == 1 or n < 4:
        return list(range(len(views)))
    alignment = alignments([view[:n] for view in points])
    originals = list(range(len(views)))
    for position, row in enumerate(alignment):
        if (earlier := np.flatnonzero(row[:position] > COPY_ALIGNMENT)).size:
            originals[position] = originals[earlier[0]]
    others = np.not_equal.outer(originals, originals)
    supported = (others & (alignment * np.sqrt(n * (n - 3) / 2) > SIGNIFICANT)).any(axis=1)
    useful = {v for v in set(originals) if supported[v] or has_structure(views[v][:n], seed)}
    return [original if original in useful or not useful else None for original in originals]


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
