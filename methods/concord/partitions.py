"""Making and comparing partitions of the rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from methods.parts.centres import kmeans


def k_means(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    with warnings.catch_warnings():
        # A candidate with too few distinct rows merely loses to the others.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return kmeans(points, k, seed, restarts=3)[0]


def one_hot(labels: np.ndarray, k: int) -> np.ndarray:
    return np.eye(k, dtype=np.float32)[labels]
