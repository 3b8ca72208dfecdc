"""The clusters' means in each view, whatever method found the clusters, and rows' distances from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from methods.base import Task
from methods.view import Matrix, View, Views, nonzero

CHUNK_CELLS = 2**18
FEWEST_CHUNK_ROWS = 256


@dataclass(frozen=True, eq=False)
class Centres:
    """Distances are in units of each view's variance, so that the views count alike."""

    means: list[np.ndarray]
    """A cluster none of whose rows has the view gets the view's mean."""
    counts: np.ndarray
    """V x k: the rows behind each mean."""
    variances: np.ndarray
    """Each view's mean squared distance from its own mean."""
    scatters: list[np.ndarray] = field(default_factory=list)
    """Each column's sum of squares about its mean. It is not stored."""

    @classmethod
    def of(cls, task: Task, labels: np.ndarray) -> "Centres":
        k = max(task.n_clusters, int(labels.max()) + 1)
        held = [np.flatnonzero(has) for has in task.present.T]
        moments = [_moments(view.take(rows), labels[rows], k) for view, rows in zip(task.views, held)]
        means, counts, scatters = map(list, zip(*moments))
        variances = [scatter.sum() / max(len(rows), 1) for scatter, rows in zip(scatters, held)]
        return cls(means, np.array(counts), np.array(variances), scatters)

    def arrays(self) -> dict[str, np.ndarray]:
        means = {f"centres/{number}": each for number, each in enumerate(self.means)}
        return {"centres/counts": self.counts, "centres/variances": self.variances, **means}

    @classmethod
    def stored_in(cls, arrays: Mapping[str, np.ndarray]) -> "Centres":
        counts = arrays["centres/counts"]
        means = [arrays[f"centres/{number}"] for number in range(len(counts))]
        return cls(means, counts, arrays["centres/variances"])

    def as_rows(self) -> Task:
        """A row for each cluster that has any."""
        used = self.counts.any(axis=0)
        return Task([View.of(means[used]) for means in self.means], 0)

    def distances(self, task: Task) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of rows, with their squared distances as V x rows x k: 0 in a view that a row lacks."""
        for rows in _chunks(task.views, self.counts.size):
            blocks = (view.matrix(rows, np.float64) for view in task.views)
            squared = np.stack([self._squared(position, block) for position, block in enumerate(blocks)])
            squared[~task.present[rows].T] = 0
            yield rows, squared

    def confidence(self, task: Task, labels: np.ndarray) -> np.ndarray:
        """Each row's `margin`."""
        return np.concatenate([self.margin(squared, labels[rows]) for rows, squared in self.distances(task)])

    def margin(self, squared: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """b / (a + b), for the squared distances a from a row's own centre and b from the nearest other."""
        total, own = np.maximum(squared.sum(axis=0), 1e-12), (np.arange(len(labels)), labels)
        near = total[own]
        total[own], total[:, ~self.counts.any(axis=0)] = np.inf, np.inf
        return (1 / (1 + near / total.min(axis=1))).astype(np.float32)

    def _squared(self, position: int, rows: Matrix) -> np.ndarray:
        means = self.means[position]
        if isinstance(rows, np.ndarray):
            rows, means = rows - means[0], means - means[0]
        squared = row_norms(means, squared=True) - 2 * safe_sparse_dot(rows, means.T, dense_output=True)
        return (squared + row_norms(rows, squared=True)[:, None]) / (self.variances[position] or np.inf)


def _moments(view: View, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The clusters' means and counts, and each column's sum of squares about its mean."""
    counts, n = np.bincount(labels, minlength=k), max(len(labels), 1)
    # About one of the rows, moments keep their digits, and a constant column's are exactly 0.
    origin = view.matrix(slice(1), np.float64)
    origin = origin.sum(axis=0) if isinstance(origin, np.ndarray) else np.zeros(view.width)
    sums, squares = np.zeros((k, view.width)), np.zeros(view.width)
    for rows in _chunks([view], k):
        block, own = view.matrix(rows, np.float64), labels[rows]
        block = block - origin if isinstance(block, np.ndarray) else block
        members = sparse.csr_array((np.ones(len(own)), (own, np.arange(len(own)))), (k, len(own)))
        sums += safe_sparse_dot(members, block, dense_output=True)
        squares += (block * block).sum(axis=0)
    mean = sums.sum(axis=0) / n
    scatter = squares - n * mean**2
    scatter[scatter < 1e-12 * squares] = 0
    return np.where(counts[:, None] > 0, sums / nonzero(counts[:, None]), mean) + origin, counts, scatter


def _chunks(views: Views, extra_cells: int) -> list[slice]:
    """Small enough for the processor's cache."""
    cells = extra_cells + sum(view.stored.size // view.stored.shape[0] for view in views)
    size = max(CHUNK_CELLS // cells, FEWEST_CHUNK_ROWS)
    return [slice(start, start + size) for start in range(0, len(views[0]), size)]
