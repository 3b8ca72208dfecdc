"""Take a batch's effect out of dense coordinates, after Harmony (Korsunsky et al., 2019).

Rows belong softly to many small clusters, each of which is pressed to hold its share of every batch. A batch
has an offset in each cluster, and a row loses its clusters' offsets. Like is so compared with like, and
batches need not hold the same mix of rows. Unlike Harmony's, the result is a function of a row and its batch
alone, so that it serves new rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

ROWS_A_CLUSTER = 30
MOST_CLUSTERS = 100
MOST_ROWS_A_BATCH = 5000
ROUNDS = 20
SOFTNESS = 0.15
"""Of the variance within batches."""
DIVERSITY = 2.0


class Correction(NamedTuple):
    centres: np.ndarray
    shares: np.ndarray
    """Of the rows, in each cluster."""
    softness: np.ndarray
    offsets: np.ndarray
    """Batches x clusters x coordinates."""
    biases: np.ndarray
    """Batches x clusters: the logarithm of the pressure to join."""

    @classmethod
    def fit(cls, batches: Sequence[np.ndarray]) -> "Correction":
        from sklearn.cluster import kmeans_plusplus

        batches = [_sample(rows) for rows in batches]
        middle = np.vstack(batches).mean(axis=0)
        centred = np.vstack([rows - rows.mean(axis=0) for rows in batches])
        count = min(max(len(centred) // ROWS_A_CLUSTER, 1), MOST_CLUSTERS)
        centres = middle + kmeans_plusplus(centred, count, random_state=0)[0]
        softness = np.array(SOFTNESS * centred.var(axis=0).sum() or 1.0)
        return _settled(batches, centres, np.full(count, 1 / count), softness, moving=True)

    def for_new(self, rows: np.ndarray) -> "Correction":
        """Of one batch that was not fitted. The clusters stay where they are."""
        return _settled([_sample(rows)], self.centres, self.shares, self.softness, moving=False)

    def memberships(self, rows: np.ndarray, batch: int) -> np.ndarray:
        centres = self.centres + self.offsets[batch]
        origin = centres.mean(axis=0)
        closeness = 2 * (rows - origin) @ (centres - origin).T - np.square(centres - origin).sum(axis=1)
        return softmax(closeness / self.softness + self.biases[batch], axis=1)

    def apply(self, rows: np.ndarray, batch: int) -> np.ndarray:
        return rows - self.memberships(rows, batch) @ self.offsets[batch]


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS_A_BATCH]]


def _settled(
    batches: Sequence[np.ndarray], centres: np.ndarray, shares: np.ndarray, softness: np.ndarray, moving: bool
) -> Correction:
    """Alternate memberships and offsets, from batches whose means coincide."""
    sizes = np.array([len(rows) for rows in batches])
    middle = np.vstack(batches).mean(axis=0) if moving else shares @ centres
    common = np.array([rows.mean(axis=0) - middle for rows in batches])[:, None]
    offsets, biases = np.repeat(common, len(centres), axis=1), np.zeros((len(batches), len(centres)))
    for _ in range(ROUNDS):
        now = Correction(centres, shares, softness, offsets, biases)
        members = [now.memberships(rows, batch) for batch, rows in enumerate(batches)]
        counts = np.array([own.sum(axis=0) for own in members])[..., None] + 1e-9
        sums = np.array([own.T @ rows for own, rows in zip(members, batches)])
        if moving:
            shares = counts.sum(axis=(0, 2)) / sizes.sum()
        expected = np.outer(sizes, shares)[..., None]
        # A batch's common offset serves in the clusters that hold few of its rows.
        for _ in range(10):
            if moving:
                centres = (sums - counts * common).sum(axis=0) / counts.sum(axis=0)
            common = (sums - counts * centres).sum(axis=1, keepdims=True) / sizes[:, None, None]
        offsets = common + (sums - counts * (centres + common)) / (counts + expected + 1)
        biases = (biases + DIVERSITY * np.log((expected + 1) / (counts + 1))[..., 0]) / 2
    return Correction(centres, shares, softness, offsets, biases)
