"""The named scalings, and the rule that picks one for a view."""

import numpy as np

from bench.errors import InputError
from methods.parts.scalings import is_count_like, standard, unit_interval
from methods.view import Scaling, View, nonzero

# Squared distances between larger values overflow float32.
LARGEST_UNSCALED = 1e15


def automatic_rule(view: View) -> str:
    if view.image_shape:
        return "pixels"
    return "unit_rows" if is_count_like(view) else "standard"


def fit_scaling(rule: str, view: View, where: str) -> Scaling:
    match rule:
        case "standard":
            return standard(view)
        case "minmax":
            return unit_interval(view)
        case "unit_rows":
            return Scaling(unit_rows=True)
        case "pixels":
            return _pixels(view)
    _check_unscaled(view, where)
    return Scaling()


def _pixels(view: View) -> Scaling:
    """To [0, 1] by one range for the whole view, so that the picture keeps its look."""
    low, high = min(float(view.stored.min()), 0.0), float(view.stored.max())
    if view.stored.dtype == np.uint8 and high > 127:
        high = 255.0
    if low == 0 and 0.5 <= high <= 1:
        return Scaling()
    return Scaling(np.array(low) if low else None, nonzero(np.array(high - low)))


def _check_unscaled(view: View, where: str) -> None:
    if view.stored.dtype.itemsize > 2:
        largest = max(float(view.stored.max()), -float(view.stored.min()))
        if largest > LARGEST_UNSCALED:
            raise InputError(
                f"{where}: view {view.name!r} has values of size {largest:.3g}, too large to use unscaled; "
                "give --scaling standard"
            )
