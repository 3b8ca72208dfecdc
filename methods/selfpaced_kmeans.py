"""Self-paced, auto-weighted multiview k-means: our own assembly, after the outline of SAMVC."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from methods.base import Clustering, Context, Info, Method, Model, Task, Views
from methods.parts.anchors import squared_distances
from methods.parts.centres import kmeans, move_centres
from methods.parts.joining import balanced_as_stored, balancing, side_by_side
from methods.parts.scalings import rescale, scaling_arrays
from methods.view import Matrix, row_chunks

# Rows have unit length. A row that sits on its centre must not get an infinite weight.
LEAST_DISTANCE = 1e-3


class SelfPacedKMeans(Method):
    """k-means on unsquared distances that learns from easy rows first and weights views by their fit."""

    info = Info(
        name="selfpaced_kmeans",
        source="This project, after the outline of SAMVC (Ren et al., Neurocomputing 2020)",
        revision=2,
        inductive=True,
        departures=(
            "It follows the objective that SAMVC states, in which hard rows count less. `samvc` follows the "
            "authors' code, in which they count more.",
            "Each cluster paces its own rows, and the start is k-means on all views joined.",
        ),
    )
    quick = {"steps": 3}
    search_space = {"first_share": [0.25, 0.5, 0.75], "epochs": [3, 6, 12]}

    first_share: float = Field(
        default=0.5, gt=0, le=1, description="The share of each cluster's rows that start at full weight."
    )
    epochs: int = Field(default=6, ge=1, description="Stages, over which that share grows to all rows.")
    steps: int = Field(default=5, ge=1, description="Updates of centres, weights and clusters in a stage.")

    def fit(self, task: Task, context: Context) -> Clustering:
        scalings = scaling_arrays(balancing(task.views))
        balanced = rescale(task.views, scalings)
        _, start = kmeans(side_by_side(balanced), task.n_clusters, context.seed)
        centres = np.split(start, np.cumsum([view.width for view in balanced])[:-1], axis=1)
        views = [side_by_side([view]) for view in balanced]
        weights = np.full(len(views), 1 / len(views))
        labels, residuals = assign_rows(views, centres, weights)
        shares = np.linspace(1, self.first_share, self.epochs)[::-1]
        for stage in context.epochs(self.epochs):
            for _ in range(self.steps):
                ease = pace_weights(weights @ residuals, labels, shares[stage])
                weights = view_weights(residuals @ ease)
                # Means weighted by 1 / distance are a step to the geometric median.
                centres = [
                    move_centres(view, old, labels, ease / residual)
                    for view, old, residual in zip(views, centres, residuals)
                ]
                labels, residuals = assign_rows(views, centres, weights)
            context.log(loss=np.sqrt(residuals.sum(axis=1)).sum())
        model = {"weights": weights, **{f"centres.{number}": each for number, each in enumerate(centres)}}
        model |= scalings
        return Clustering(_assign(task.views, model), model, details={"view_weights": weights.tolist()})

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return _assign(task.views, model)


def pace_weights(losses: np.ndarray, labels: np.ndarray, share: float) -> np.ndarray:
    """1 for the easiest `share` of each cluster's rows, then falling linearly to about 0 at its hardest.

    Under one threshold for all, a loose cluster would have no row to learn from. The flat top matters
    in wide views, whose losses are nearly equal: without it a few near-duplicates carry all the weight.
    """
    ease = np.empty_like(losses)
    for cluster in np.unique(labels):
        members = labels == cluster
        own = losses[members]
        easy, hardest = np.quantile(own, share), own.max() + LEAST_DISTANCE
        ease[members] = np.minimum((hardest - own) / (hardest - easy), 1)
    return ease


def view_weights(losses: np.ndarray) -> np.ndarray:
    """1 / (2 sqrt(loss)), the slope of the sum of the losses' roots, scaled to sum to 1."""
    weights = losses**-0.5
    return weights / weights.sum()


def assign_rows(
    views: Sequence[Matrix], centres: Sequence[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, by the weighted sum of distances, and its distance to it in each view (V x n)."""
    distances = [np.sqrt(squared_distances(view, each)) for view, each in zip(views, centres)]
    labels = np.argmin(sum(float(weight) * each for weight, each in zip(weights, distances)), axis=1)
    residuals = np.array([each[np.arange(len(labels)), labels] for each in distances])
    return labels, np.maximum(residuals, LEAST_DISTANCE)


def _assign(views: Views, model: Model) -> np.ndarray:
    centres = [model[f"centres.{number}"] for number in range(len(views))]
    views = balanced_as_stored(views, model)
    chunks = ([side_by_side([view], rows) for view in views] for rows in row_chunks(views))
    return np.concatenate([assign_rows(chunk, centres, model["weights"])[0] for chunk in chunks])
