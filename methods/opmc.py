"""OPMC: one-pass multiview clustering, which factorises each view as X = YCW.

Y holds the clusters, C their k x k centres, and W is orthonormal. The best W spans the clusters' means, and
the best C then makes CW those very means. So a round of the three updates is a step of k-means.
"""

from collections.abc import Sequence

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.utils.extmath import row_norms

from methods.base import Clustering, Context, Info, Method, Model, Task, View, Views
from methods.parts.centres import move_centres
from methods.view import Matrix, nonzero, row_chunks

TOLERANCE = 1e-5
MAX_STEPS = 1000


class OPMC(Method):
    """The views are factorised with one shared partition; the best of many random partitions wins."""

    info = Info(
        name="opmc",
        source="Liu, Liu, Yang, Liu, Wang, Liang and Shi, ICCV 2021",
        inductive=True,
        departures=(
            "The product CW is computed directly, as the clusters' means. It is what the authors' updates "
            "of W and C give, and it is all that their update of the clusters uses.",
            "Rows of one or two columns are not standardised, as only a sign would remain.",
        ),
    )
    quick = {"restarts": 10}
    search_space = {"standardise_rows": [True, False]}

    restarts: int = Field(default=100, ge=1, description="Random partitions to start from.")
    standardise_rows: bool = Field(
        default=True, description="Each row of each view to mean 0 and variance 1, as the authors do."
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        views, k = self._read(task.views), task.n_clusters
        least = np.inf
        for _ in context.epochs(self.restarts, "starts"):
            loss, found = descend(views, context.rng.integers(k, size=task.n_samples), k)
            context.log(loss=loss)
            if loss < least:
                least, centres = loss, found
        model = {f"centres.{number}": each for number, each in enumerate(centres)}
        return Clustering(self.predict(model, task, context), model, details={"loss": least})

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        centres = [model[f"centres.{number}"] for number in range(len(task.views))]
        chunks = (self._read(task.views, rows) for rows in row_chunks(task.views))
        return np.concatenate([_costs(chunk, centres).argmin(axis=1) for chunk in chunks])

    def _read(self, views: Views, rows: slice = slice(None)) -> list["Rows"]:
        return [Rows(view, rows, self.standardise_rows and view.width > 2) for view in views]


class Rows:
    """A view's rows. Sparse ones are standardised without losing their zeros: the centres are centred
    instead, which gives the same products."""

    def __init__(self, view: View, rows: slice, standardise: bool) -> None:
        points = view.matrix(rows, np.float64)
        squares = row_norms(points, squared=True)
        if standardise:
            means = points.mean(axis=1)
            spread = squares - view.width * means**2
            varies = spread > 1e-12 * squares
            scale = varies * np.sqrt((view.width - 1) / nonzero(varies * spread))
            centred = points - means[:, None] if isinstance(points, np.ndarray) else points
            points, squares = sparse.diags_array(scale) @ centred, varies * (view.width - 1)
        # Rows that are not standardised may have a large mean, under which float32 would lose distances.
        self.points: Matrix = points.astype(np.float32) if standardise else points
        self.standardised, self.total_square = standardise, float(squares.sum())

    def means(self, labels: np.ndarray, n_clusters: int) -> np.ndarray:
        """An empty cluster's is 0."""
        means = move_centres(self.points, np.zeros((n_clusters, 1), self.points.dtype), labels)
        return means - means.mean(axis=1, keepdims=True) if self.standardised else means


def descend(views: Sequence[Rows], labels: np.ndarray, n_clusters: int) -> tuple[float, list[np.ndarray]]:
    """The mean over views of |X - YCW|^2 once it has settled, and the centres one round later."""
    loss, settled = np.inf, False
    for _ in range(MAX_STEPS):
        centres = [view.means(labels, n_clusters) for view in views]
        if settled:
            break
        costs = _costs(views, centres)
        labels = costs.argmin(axis=1)
        total = costs[np.arange(len(labels)), labels].sum(dtype=np.float64)
        previous, loss = loss, float(total + sum(view.total_square for view in views)) / len(views)
        settled = previous - loss <= TOLERANCE * abs(loss)
    return loss, centres


def _costs(views: Sequence[Rows], centres: Sequence[np.ndarray]) -> np.ndarray:
    """Squared distances to the centres, summed over views, less each row's own squared length."""
    terms = (row_norms(own, squared=True) + view.points @ (-2 * own.T) for view, own in zip(views, centres))
    return np.asarray(sum(terms))
