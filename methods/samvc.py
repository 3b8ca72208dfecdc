"""SAMVC: self-paced and auto-weighted multiview clustering."""

import warnings
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from sklearn.exceptions import ConvergenceWarning

from methods.base import Clustering, Context, Info, Method, Task
from methods.parts.anchors import points_of, squared_distances
from methods.parts.centres import kmeans, move_centres
from methods.parts.scalings import unit_interval
from methods.view import CHUNK_CELLS, Matrix

EPSILON = np.finfo(float).eps
LOSS_PAST_THRESHOLD = 1e-9
TOLERANCE = 1e-6


class SAMVC(Method):
    """k-means with a weight for each row in each view, set by a threshold on its distance that grows."""

    info = Info(
        name="samvc",
        source="Ren, Huang, Zhao, Han and Xu, Neurocomputing 2020",
        departures=(
            "The updates are those of the authors' code, which divides by the paced loss: rows past the "
            "threshold get a huge weight, where the objective that it states gives them none.",
            "A cluster that loses all its rows keeps its centre; in the authors' code it becomes undefined.",
            "If the first view has fewer distinct rows than there are clusters, the next gives the start.",
        ),
    )
    search_space = {"growth": [1.1, 1.15, 1.25, 1.4]}

    first_threshold: float = Field(
        default=1.05, gt=0, description="A view's first threshold, over its median distance to a centre."
    )
    growth: float = Field(default=1.15, ge=1, description="What the thresholds are multiplied by each round.")
    epochs: int = Field(default=50, ge=1, description="The most rounds.")

    def fit(self, task: Task, context: Context) -> Clustering:
        # Weights span nine orders of magnitude, which float32 cannot add.
        views = [points_of(view.scaled(unit_interval(view)), np.float64) for view in task.views]
        return self.refine(views, _start(views, task.n_clusters, context.seed), task.n_clusters, context)

    def refine(
        self, views: Sequence[Matrix], labels: np.ndarray, n_clusters: int, context: Context
    ) -> Clustering:
        rows, previous = np.arange(len(labels)), np.inf
        centres = [np.zeros((n_clusters, view.shape[1])) for view in views]
        weights = np.ones((len(views), len(rows)))
        for epoch in context.epochs(self.epochs):
            centres = [
                move_centres(view, old, labels, own) for view, old, own in zip(views, centres, weights)
            ]
            squares = np.array([squared_distances(*each) for each in zip(views, centres)])
            labels = np.einsum("vn,vnk->nk", weights, squares).argmin(axis=1)
            own = squares[:, rows, labels]
            distances = np.array([_residuals(*each, labels) for each in zip(views, centres, own)])
            if epoch == 0:
                first = self.first_threshold * np.quantile(distances, 0.5, axis=1, method="higher")
            losses = paced_losses(distances, first[:, None] * self.growth**epoch)
            view_weights = 0.5 / np.sqrt(losses.sum(axis=1))
            weights = 0.5 * view_weights[:, None] / losses
            objective = view_weights @ losses.sum(axis=1)
            context.log(loss=objective)
            if abs(previous - objective) < TOLERANCE * previous:
                break
            previous = objective
        return Clustering(labels, details={"view_weights": (view_weights / view_weights.sum()).tolist()})


def paced_losses(distances: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The distance itself up to a third of the threshold, then falling linearly to about 0 at it."""
    below = np.minimum(distances, (thresholds - distances) / 2)
    return np.where(distances < thresholds, below, LOSS_PAST_THRESHOLD)


def _residuals(points: Matrix, centres: np.ndarray, squares: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A heavy row draws its centre to within rounding of |x|^2 - 2xc + |c|^2, so near rows are subtracted."""
    near = np.flatnonzero(squares < 1e-6)
    for rows in np.array_split(near, 1 + near.size * points.shape[1] // CHUNK_CELLS):
        squares[rows] = np.square(points[rows] - centres[labels[rows]]).sum(axis=1)
    return np.sqrt(squares + EPSILON)


def _start(views: Sequence[Matrix], n_clusters: int, seed: int) -> np.ndarray:
    for view in views:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            labels = kmeans(view, n_clusters, seed, restarts=1)[0]
        if len(np.unique(labels)) == n_clusters:
            break
    return labels
