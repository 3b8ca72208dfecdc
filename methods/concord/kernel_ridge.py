"""Kernel ridge regression on cluster labels: a classifier for new rows that can follow curved clusters."""

from collections.abc import Mapping

import numpy as np
from scipy import linalg
from sklearn.preprocessing import normalize

SHARPNESS = 2.0
RIDGE = 3.0


def fit(anchors: np.ndarray, members: np.ndarray) -> dict[str, np.ndarray]:
    """From rows of unit length and their shares of each cluster."""
    shares = members.mean(axis=0)
    kernel = _kernel(anchors, anchors)
    kernel[np.diag_indices_from(kernel)] += RIDGE
    # The transpose is the same matrix in the order that LAPACK can overwrite.
    factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve(factor, members - shares, check_finite=False)
    return {"anchors": anchors, "weights": weights, "shares": shares}


def memberships(model: Mapping[str, np.ndarray], points: np.ndarray) -> np.ndarray:
    """The regression's outputs, cut at zero and scaled to sum to 1 in each row."""
    outputs = _kernel(points, model["anchors"]) @ model["weights"] + model["shares"]
    return normalize(np.maximum(outputs, 0), "l1")


def _kernel(points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    products = (SHARPNESS * points) @ anchors.T
    return np.exp(products, out=products)
