"""What the data says of a run's clusters, whatever method found them. It is stored with the assignments."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from bench.data.dataset import Dataset, Split
from methods.view import Matrix, View, Views, nonzero

MARKERS = 20
TYPICAL_ROWS = 5
CHUNK_CELLS = 2**22
LEAST_SPREAD = 0.01
"""Of the feature's deviation over all rows: a feature that is constant on both sides has no spread."""


@dataclass(frozen=True, eq=False)
class Centres:
    """The clusters' means in each view, in a space where the views count alike."""

    means: list[np.ndarray]
    """A cluster none of whose rows has the view gets the view's mean."""
    counts: np.ndarray
    """V x k: the rows behind each mean."""
    variances: np.ndarray
    """Each view's mean squared distance from its own mean."""

    def arrays(self) -> dict[str, np.ndarray]:
        means = {f"centres/{number}": each for number, each in enumerate(self.means)}
        return {"centres/counts": self.counts, "centres/variances": self.variances, **means}

    @classmethod
    def stored_in(cls, arrays: Mapping[str, np.ndarray]) -> "Centres":
        counts = arrays["centres/counts"]
        means = [arrays[f"centres/{number}"] for number in range(len(counts))]
        return cls(means, counts, arrays["centres/variances"])

    def squared(self, position: int, rows: Matrix) -> np.ndarray:
        """From rows of one view to each mean, in units of the view's variance."""
        means = self.means[position]
        if isinstance(rows, np.ndarray):
            rows, means = rows - means[0], means - means[0]
        squared = row_norms(means, squared=True) - 2 * safe_sparse_dot(rows, means.T, dense_output=True)
        return (squared + row_norms(rows, squared=True)[:, None]) / (self.variances[position] or np.inf)

    def judge(self, split: Split, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's confidence and its squared distance a from its centre; and the views' support, k x V.

        The confidence is b / (a + b), where b is the squared distance from the nearest other centre.
        The support is the share of a cluster's rows that are nearest to its centre in that view alone.
        """
        present, k = _present(split), self.counts.shape[1]
        confidence, distance = np.empty((2, len(clusters)))
        agreeing = np.zeros(self.counts.shape)
        for rows in _chunks(split.views, k):
            own, has = clusters[rows], present[rows]
            at, total = (np.arange(len(own)), own), np.zeros((len(own), k))
            for position, view in enumerate(split.views):
                squared = self.squared(position, view.matrix(rows, np.float64))
                total += squared * has[:, [position]]
                # As if the row were not in its own mean, or any view with many columns would agree.
                size = self.counts[position, own]
                squared[at] *= (size / np.maximum(size - 1, 1)) ** 2
                squared[:, self.counts[position] == 0] = np.inf
                agrees = has[:, position] & (squared.argmin(axis=1) == own) & (self.variances[position] > 0)
                agreeing[position] += np.bincount(own, agrees, k)
            total = np.maximum(total, 1e-12) / nonzero(has.sum(axis=1, keepdims=True))
            distance[rows] = total[at]
            total[at], total[:, self.counts.sum(axis=0) == 0] = np.inf, np.inf
            confidence[rows] = 1 / (1 + distance[rows] / total.min(axis=1))
        return confidence, distance, (agreeing / np.where(self.counts > 0, self.counts, np.nan)).T


def profile(
    data: Dataset, clusters: np.ndarray, n_clusters: int = 0
) -> tuple[dict[str, np.ndarray], Centres]:
    """The arrays of a run's profile, and the centres that judge new rows."""
    split, k = data.scored, max(n_clusters, int(clusters.max()) + 1)
    contrasts = [_contrast(view, has, clusters, k) for view, has in zip(split.views, _present(split).T)]
    means, counts, variances, effects = zip(*contrasts)
    centres = Centres(list(means), np.array(counts), np.array(variances))
    confidence, distance, support = centres.judge(split, clusters)
    headers = {facts.name: facts.columns for facts in data.view_facts}
    names = [
        (view.name, str(name)) for view in split.views for name in headers.get(view.name) or range(view.width)
    ]
    effect = np.hstack(effects)
    markers = np.unique(np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :MARKERS])
    by_distance = np.lexsort((distance, clusters))
    places = np.arange(len(clusters)) - np.searchsorted(clusters[by_distance], clusters[by_distance])
    arrays = {
        "profile/features": np.array([names[column] for column in markers]),
        "profile/effects": effect[:, markers].astype(np.float32),
        "profile/views": np.array([view.name for view in split.views]),
        "profile/support": support,
        "profile/typical": by_distance[places < TYPICAL_ROWS],
        "profile/confidence": confidence.astype(np.float32),
    }
    return arrays, centres


def _contrast(
    view: View, has: np.ndarray, clusters: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
    """The clusters' means and counts, the view's variance, and Cohen's d of each cluster against the rest."""
    view, clusters = view.take(np.flatnonzero(has)), clusters[has]
    counts, n = np.bincount(clusters, minlength=k), max(len(clusters), 1)
    # About one of the rows, moments keep their digits, and a constant column's are exactly 0.
    origin = view.matrix(slice(1), np.float64)
    origin = origin.sum(axis=0) if isinstance(origin, np.ndarray) else np.zeros(view.width)
    sums, squares = np.zeros((k, view.width)), np.zeros(view.width)
    for rows in _chunks([view], k):
        block, own = view.matrix(rows, np.float64), clusters[rows]
        block = block - origin if isinstance(block, np.ndarray) else block
        members = sparse.csr_array((np.ones(len(own)), (own, np.arange(len(own)))), (k, len(own)))
        sums += safe_sparse_dot(members, block, dense_output=True)
        squares += (block * block).sum(axis=0)
    mean, inside, outside = sums.sum(axis=0) / n, counts[:, None], n - counts[:, None]
    scatter = squares - n * mean**2
    scatter[scatter < 1e-12 * squares] = 0
    means = np.where(inside > 0, sums / nonzero(inside), mean)
    difference = (means - mean) * n / nonzero(outside)
    pooled = (scatter - difference**2 * inside * outside / n) / max(n - 2, 1)
    spread = np.sqrt(np.maximum(pooled, LEAST_SPREAD**2 * scatter / n))
    effects = np.divide(difference, spread, out=np.zeros_like(difference), where=spread > 0)
    return means + origin, counts, float(scatter.sum() / n), effects


def _present(split: Split) -> np.ndarray:
    return np.ones((len(split), len(split.views)), bool) if split.present is None else split.present


def _chunks(views: Views, k: int) -> list[slice]:
    size = max(CHUNK_CELLS // (k + sum(view.width for view in views if not view.is_sparse)), 1)
    return [slice(start, start + size) for start in range(0, len(views[0]), size)]
