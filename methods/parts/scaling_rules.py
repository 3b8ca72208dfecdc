"""The named scalings, and the rule that picks one for a view."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from methods.parts.scalings import is_count_like, standard, unit_interval
from methods.view import CHUNK_CELLS, Matrix, Scaling, View, matrix_chunks, nonzero

# Squared distances between larger values overflow float32.
LARGEST_UNSCALED = 1e15
FEWEST_COUNTED = 5
HIGHEST_RATING = 10
WIDE = 100


def automatic_rule(view: View, likely_counts: bool = False) -> str:
    """`likely_counts` is for formats in which whole numbers need no further evidence."""
    if view.image_shape:
        return "pixels"
    if not likely_counts and is_count_like(view):
        return "unit_rows"
    counts = _whole_numbers(view)
    if counts is not None and (likely_counts or _follow_depth(counts)):
        # Log ratios suit a small panel, such as antibodies, but not a matrix of many zeros.
        return "clr" if view.width < WIDE and np.mean(counts > 0) > 0.75 else "log_counts"
    return "unit_rows" if likely_counts and is_count_like(view) else "standard"


def fit_scaling(rule: str, view: View) -> Scaling:
    match rule:
        case "standard":
            return standard(view)
        case "minmax":
            return unit_interval(view)
        case "unit_rows":
            return Scaling(unit_rows=True)
        case "log_counts":
            totals = np.concatenate([block.sum(axis=1) for block in _blocks(view)])
            return Scaling(log_total=np.array(np.median(totals[totals > 0]) if totals.any() else 1.0))
        case "clr":
            return Scaling(log_ratios=True)
        case "lsi":
            # TF-IDF. The harness then takes the singular directions.
            holders = sum((block > 0).sum(axis=0) for block in _blocks(view))
            return Scaling(divisor=1 / np.log1p(len(view) / (1 + holders)), unit_rows=True)
        case "pixels":
            return _pixels(view)
    return Scaling()


def _pixels(view: View) -> Scaling:
    """To [0, 1] by one range for the whole view, so that the picture keeps its look."""
    low, high = stored_range(view)
    if view.stored.dtype == np.uint8 and high > 127:
        high = 255.0
    if low == 0 and 0.5 <= high <= 1:
        return Scaling()
    return Scaling(np.array(low) if low else None, nonzero(np.array(high - low)))


def _whole_numbers(view: View) -> np.ndarray | None:
    """A sample of the rows, if the view may hold counts."""
    if view.width < FEWEST_COUNTED:
        return None
    rows = replace(sample_of(view, CHUNK_CELLS // 8), scalings=()).matrix(dtype=np.float64)
    sample = np.nan_to_num(rows if isinstance(rows, np.ndarray) else rows.toarray())
    may_count = 1 < sample.max() < LARGEST_UNSCALED and np.array_equal(sample, np.floor(sample))
    return sample if may_count and stored_range(view)[0] >= 0 else None


def _follow_depth(counts: np.ndarray) -> bool:
    """Whether the columns count things of one kind, in rows of uneven totals."""
    totals, highest = counts.sum(axis=1), counts.max()
    if counts.shape[1] < 2 * FEWEST_COUNTED or highest <= HIGHEST_RATING or highest == 255:
        return False
    low, high = np.percentile(totals[totals > 0], [10, 90])
    long_tail = highest >= 4 * counts[counts > 0].mean()
    # A table of a few measurements has flags or ratings among them, or one column that outweighs the rest.
    dispersed = (counts.max(axis=0) > HIGHEST_RATING) & (counts.var(axis=0) > counts.mean(axis=0))
    alike = counts.sum(axis=0).max() <= totals.sum() / 2 and (
        counts.shape[1] >= WIDE / 2 or dispersed.mean() >= 0.9
    )
    return bool(alike and high >= (1.5 if long_tail else 2.5) * low)


def sample_of(view: View, cells: int) -> View:
    """Evenly spaced rows, with about this many cells at most."""
    return view.take(np.arange(0, len(view), 1 + len(view) * view.width // cells))


def _blocks(view: View) -> Iterator[Matrix]:
    return (view.matrix(rows, np.float64) for rows in matrix_chunks(view))


def stored_range(view: View) -> tuple[float, float]:
    """The lowest stored value or else 0, and the highest."""
    values, floor = (view.stored, None) if isinstance(view.stored, np.ndarray) else (view.stored.data, 0)
    highest = np.fmax.reduce(values, axis=None, initial=floor)
    return float(np.fmin.reduce(values, axis=None, initial=0)), float(highest)
