"""Along which axis an array holds its samples."""

import numpy as np
from scipy import sparse

from bench.data import limits
from bench.data.part import Notes, as_view
from bench.data.read import Entry, describe, member_name
from bench.errors import InputError
from methods.view import View

SMALLEST_IMAGE_SIDE = 8
ASK = "say which with --samples-in rows or --samples-in columns"


def count_samples(
    views: list[Entry], label_counts: list[int], samples_in: str | None, rows_usual: bool, where: object
) -> int:
    """The one size that all views share, and that the labels have."""
    shared = set.intersection(*(_possible_counts(view, samples_in) for view in views))
    if len(confirmed := shared.intersection(label_counts)) == 1:
        return confirmed.pop()
    if samples_in is None and (rows_usual or all(view.long_axes > 2 for view in views)):
        shared = set.intersection(*(_possible_counts(view, "rows") for view in views))
    if not shared or (label_counts and not confirmed and _labels_fit_some(views, label_counts)):
        raise InputError(f"{where}: the views have different row counts: {describe(views)}")
    if len(shared) > 1 and label_counts and not confirmed:
        raise InputError(f"{where}: there are {label_counts[0]} labels, but the views are {describe(views)}")
    if len(shared) > 1:
        counts = " or ".join(map(str, sorted(shared)))
        raise InputError(f"{where}: {describe(views)} could hold {counts} samples; {ASK}")
    n = shared.pop()
    # Views of one width that lack a few rows look just like a few samples with a sample a column.
    if samples_in is None and not label_counts and all(_is_tall(view, n) for view in views):
        raise InputError(
            f"{where}: the views have different row counts: {describe(views)}; "
            f"if they hold {n} samples, a sample a column, give --samples-in columns"
        )
    return n


def _is_tall(view: Entry, n: int) -> bool:
    """Counts of words are exempt: they often have more terms than documents."""
    return view.shape[1:] == (n,) and view.shape[0] > n and (view.values != 0).sum() > view.shape[0] * n / 4


def _possible_counts(view: Entry, samples_in: str | None) -> set[int]:
    if view.is_vector or samples_in is None:
        return {side for side in view.shape if side > 1}
    return {view.shape[0 if samples_in == "rows" else -1]}


def _labels_fit_some(views: list[Entry], label_counts: list[int]) -> bool:
    fits = [any(count in view.shape for count in label_counts) for view in views]
    return any(fits) and not all(fits)


def orient(
    entries: list[Entry], n: int, samples_in: str | None, rows_usual: bool, where: object, notes: Notes
) -> list[View]:
    """Views with one sample a row. A square one goes the way of the others."""
    if len(entries) == 1:
        entries = _unstacked(entries[0], n, where)
    ways = {entry.shape[0] == n for entry in entries if entry.is_matrix and entry.shape.count(n) == 1}
    if samples_in or (rows_usual and len(ways) != 1):
        ways = {samples_in != "columns"}
    views, turned = [], []
    for entry in entries:
        values = entry.values
        if entry.shape == (n, n) and len(ways) != 1 and not _is_symmetric(values):
            raise InputError(f"{where}: {entry.describe()} could hold a sample a row or a column; {ASK}")
        if entry.shape[0] != n or (entry.shape == (n, n) and ways == {False}):
            values = values.T if values.ndim == 2 else np.moveaxis(values, entry.shape.index(n), 0)
            turned.append(entry.name)
        views.append(as_view(values, entry.name, where))
    if turned:
        notes.find(where, f"one sample a column in {', '.join(turned)}")
    return views


def _unstacked(entry: Entry, n: int, where: object) -> list[Entry]:
    """A three-way array is a stack of views, unless each sample is an image."""
    if len(entry.shape) != 3 or entry.long_axes != 3:
        return [entry]
    others = [axis for axis in range(3) if entry.shape[axis] != n] or [0]
    axis = min(others, key=lambda axis: entry.shape[axis])
    count = entry.shape[axis]
    if len(others) == 2 and 1 in others and count >= SMALLEST_IMAGE_SIDE:
        return [entry]
    limits.check_view_count(count, where)
    return [
        Entry(member_name(entry.name, at, count), values)
        for at, values in enumerate(np.moveaxis(entry.values, axis, 0))
    ]


def _is_symmetric(matrix: np.ndarray | sparse.sparray) -> bool:
    matrix = matrix.astype(np.result_type(matrix.dtype, np.float32), copy=False)
    # NaN passes here, to be reported with its row and column.
    return not abs(matrix - matrix.T).max() > 1e-6 * abs(matrix).max()
