"""Find the views that add nothing: copies of another view, and noise."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from methods.base import Task
from methods.view import nonzero

ROWS = 1500
COPY_ALIGNMENT = 0.999
COPY_TOLERANCE = 0.01
"""By how much a copy may change the distance from the typical row to its nearest neighbour."""
SIGNIFICANT = 6
"""Standard deviations above what independent views would show."""
STRUCTURED = 1.5
"""Times the leading variance that independent columns would show."""
NARROW = 50
"""Columns. With more, distances between neighbours are too much alike to show a shape."""
BINS = 12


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
            alike = (other for other, own in zip(positions, row) if other < position and own > COPY_ALIGNMENT)
            copied = (other for other in alike if _same_detail(points[other][:n], points[position][:n]))
            originals[position] = originals[next(copied, position)]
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
    """Whether a column has two peaks, or shuffling each column apart changes the view.

    Shuffling lowers the leading variance of correlated columns (Horn, 1965), and it blurs a ring or a grid.
    """
    rng = np.random.default_rng(seed)
    centred = columns - columns.mean(axis=0)
    centred /= nonzero(np.abs(centred).max())
    shuffled = rng.permuted(centred, axis=0)
    if _leading_variance(centred, rng) > STRUCTURED * _leading_variance(shuffled, rng):
        return True
    if _has_two_peaks(centred):
        return True
    if not (1 < centred.shape[1] <= NARROW and len(centred) > 1):
        return False
    closer = np.log(_nearest_distances(shuffled) + 1e-4) - np.log(_nearest_distances(centred) + 1e-4)
    return bool(closer.mean() * np.sqrt(len(closer)) > SIGNIFICANT * closer.std())


def _has_two_peaks(columns: np.ndarray) -> bool:
    """Whether some histogram has a bin far below a bin on each side of it. Rare values are left out."""
    low, high = np.quantile(columns, [0.05, 0.95], axis=0)
    bins = np.minimum((columns - low) * (BINS / nonzero(high - low)), BINS - 1).astype(np.int8)
    bins[(columns < low) | (columns > high)] = -1
    # Twice the root of a count has a standard deviation of 1.
    roots = 2 * np.sqrt([(bins == number).sum(axis=0) for number in range(BINS)])
    peaks = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    return bool(((peaks - roots) / np.sqrt(2) > SIGNIFICANT - 1).any())


def _same_detail(first: np.ndarray, second: np.ndarray) -> bool:
    """Two sensors of one thing agree in the large, but each has errors of its own."""
    ours, theirs = _nearest_distances(first), _nearest_distances(second)
    return bool(np.median(np.abs(ours - theirs) - COPY_TOLERANCE * ours) < 1e-5)


def _nearest_distances(points: np.ndarray) -> np.ndarray:
    return NearestNeighbors(n_neighbors=1).fit(points.astype(np.float64)).kneighbors()[0][:, 0]


def _leading_variance(centred: np.ndarray, rng: np.random.Generator) -> float:
    vector = rng.standard_normal(len(centred), np.float32)
    for _ in range(20):
        vector = centred @ (centred.T @ (vector / nonzero(np.linalg.norm(vector))))
    return float(np.linalg.norm(vector))
