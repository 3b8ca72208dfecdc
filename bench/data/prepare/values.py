"""A view's medians, and the values that its scaling cannot take."""

from dataclasses import replace

import numpy as np

from bench.errors import InputError
from methods.parts.scaling_rules import LARGEST_UNSCALED, stored_range
from methods.view import View


def check_values(rule: str, view: View, where: str) -> None:
    if rule in ("log_counts", "clr", "lsi") and stored_range(view)[0] < 0:
        raise InputError(
            f"{where}: view {view.name!r} has negative values, but {rule} is for counts; "
            "a card can give each view its own scaling"
        )
    if rule == "none" and view.stored.dtype.itemsize > 2:
        largest = max(map(abs, stored_range(view)))
        if largest > LARGEST_UNSCALED:
            raise InputError(
                f"{where}: view {view.name!r} has values of size {largest:.3g}, too large to use unscaled; "
                "give --scaling standard"
            )


def medians(view: View) -> np.ndarray:
    """Of each column's values; 0 if it has none."""
    values, found = replace(view, scalings=()).matrix(dtype=np.float64), np.zeros(view.width)
    # A column that is mostly zeros need not be made dense to know its median.
    columns = np.flatnonzero(2 * (values != 0).sum(axis=0) >= len(view))
    block = values[:, columns] if isinstance(values, np.ndarray) else values[:, columns].toarray()
    # Sorting puts NaN last, and is much quicker than NumPy's medians that skip it.
    ordered = np.ascontiguousarray(block.T)
    ordered.sort(axis=1)
    counts, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(columns))
    found[columns] = (ordered[each, (counts - 1) // 2] + ordered[each, counts // 2]) / 2
    return np.nan_to_num(found)
