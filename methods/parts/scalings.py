"""Column scalings, fitted a chunk at a time."""

from collections.abc import Iterator, Mapping

import numpy as np

from methods.view import CHUNK_CELLS, Scaling, View, Views, matrix_chunks, nonzero

COUNTS_MIN_COLUMNS = 100
COUNTS_MAX_FILL = 0.25
ALWAYS_COUNTS_COLUMNS = 1000
CACHED_CELLS = 2**16
"""Chunks of this size stay in the processor's cache over several passes."""


def is_count_like(view: View) -> bool:
    """Mostly zeros, like words in documents. Standardising would let the rarest columns decide."""
    if view.width < COUNTS_MIN_COLUMNS:
        return False
    filled, mass = 0, np.zeros(view.width)
    for rows in matrix_chunks(view):
        block = abs(view.matrix(rows, np.float64))
        filled += (block > 0).sum()
        if filled > COUNTS_MAX_FILL * len(view) * view.width:
            return False
        mass += block.sum(axis=0)
    if view.width >= ALWAYS_COUNTS_COLUMNS:
        return True
    # One column that outweighs all the rest is a measurement among indicators, not a word.
    return bool(mass.max() <= mass.sum() / 2)


def _exact_chunks(view: View) -> Iterator[np.ndarray]:
    size = max(CACHED_CELLS // view.width, min(CHUNK_CELLS // view.width, 32), 1)
    for start in range(0, len(view), size):
        block = view.matrix(slice(start, start + size), np.float64)
        yield block if isinstance(block, np.ndarray) else block.toarray()


def column_range(view: View) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.full(view.width, np.inf), np.full(view.width, -np.inf)
    for block in _exact_chunks(view):
        low, high = np.minimum(low, block.min(axis=0)), np.maximum(high, block.max(axis=0))
    return low, high


def unit_interval(view: View, by_column: bool = True) -> Scaling:
    """To [0, 1]: each column by its own range, or the whole view by one."""
    low, high = column_range(view)
    if not by_column:
        low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
    return Scaling(low if low.any() else None, nonzero(high - low))


def standard(view: View) -> Scaling:
    """Each column to mean 0 and variance 1; a constant column becomes 0."""
    # Moments are taken in [0, 1], where neither a huge nor a tiny scale loses precision.
    low, high = column_range(view)
    span = nonzero(high - low)
    total, squares = np.zeros(view.width), np.zeros(view.width)
    for block in _exact_chunks(view):
        block -= low
        block /= span
        total += block.sum(axis=0)
        squares += np.einsum("ij,ij->j", block, block)
    mean = total / len(view)
    deviation = np.sqrt(np.maximum(squares / len(view) - mean**2, 0))
    return Scaling(low + mean * span, nonzero(deviation * span))


def scaling_arrays(scalings: list[Scaling]) -> dict[str, np.ndarray]:
    """One scaling a view, as named arrays for a fitted model."""
    return {
        f"scaling.{position}.{part}": np.asarray(value)
        for position, scaling in enumerate(scalings)
        for part, value in vars(scaling).items()
        if value is not None
    }


def rescale(views: Views, arrays: Mapping[str, np.ndarray]) -> list[View]:
    """Apply what `scaling_arrays` kept."""
    return [
        view.scaled(
            Scaling(
                arrays.get(f"scaling.{position}.offset"),
                arrays.get(f"scaling.{position}.divisor"),
                bool(arrays[f"scaling.{position}.unit_rows"]),
                arrays.get(f"scaling.{position}.fill"),
                arrays.get(f"scaling.{position}.log_total"),
                bool(arrays.get(f"scaling.{position}.log_ratios", False)),
                arrays.get(f"scaling.{position}.lift"),
            )
        )
        for position, view in enumerate(views)
    ]
