"""The order in which a method is given the rows, so that a file sorted by class tells it nothing."""

import numpy as np


def shuffle_order(n_rows: int, seed: int) -> np.ndarray:
    # A stream of its own: a method's generator has the same seed, and must not mirror this draw.
    return np.random.default_rng([seed, n_rows]).permutation(n_rows)
