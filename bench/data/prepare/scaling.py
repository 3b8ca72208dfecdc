"""The named scalings, and the rule that picks one for a view."""

import numpy as np

from methods.parts.scalings import is_count_like, standard, unit_interval
from methods.view import Scaling, View, nonzero


def automatic_rule(view: View) -> str:
    if view.image_shape:
        return "pixels"
    return "unit_rows" if is_count_like(view) else "standard"


def fit_scaling(rule: str, view: View) -> Scaling:
    match rule:
        case "standard":
            return standard(view)
        case "minmax":
            return unit_interval(view)
        case "unit_rows":
            return Scaling(unit_rows=True)
        case "pixels":
            return _pixels(view)
    return Scaling()


def _pixels(view: View) -> Scaling:
    """To [0, 1] by one range for the whole view, so that the picture keeps its look."""
    low, high = min(float(view.stored.min()), 0.0), float(view.stored.max())
    if view.stored.dtype == np.uint8 and high > 127:
        high = 255.0
    if low == 0 and 0.5 <= high <= 1:
        return Scaling()
    return Scaling(np.array(low) if low else None, nonzero(np.array(high - low)))
