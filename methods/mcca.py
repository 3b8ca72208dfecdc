"""Multiset canonical correlation analysis, then k-means."""

import numpy as np
from pydantic import Field
from sklearn.decomposition import PCA

from methods.base import Clustering, Context, Info, Method, Model, Task, View, Views
from methods.parts.centres import kmeans, nearest_centre
from methods.view import row_chunks

SAMPLE_ROWS = 20_000


class MCCA(Method):
    """k-means on the directions in which the views agree most: the sum of their correlations is greatest."""

    info = Info(
        name="mcca",
        source="Kettenring, Biometrika 1971",
        min_views=2,
        inductive=True,
        departures=(
            "Each view is cut to its leading principal components, and their covariance is shrunk. "
            "Otherwise views with more columns than rows correlate perfectly in every direction.",
            "The variances of the views' variates sum to 1, which makes it an eigenproblem (MAXVAR).",
            "Above 20,000 rows the directions are fitted to a sample of that size.",
        ),
    )
    search_space = {"rank": [20, 50, 200], "shrinkage": [0.0, 0.1, 0.5, 0.9]}

    components: int | None = Field(
        default=None, ge=1, examples=[1], description="Canonical variates; by default one fewer than k."
    )
    rank: int = Field(default=50, ge=1, description="Principal components a view; raised to the variates.")
    shrinkage: float = Field(
        default=0.1, ge=0, le=1, description="How far each variance moves to the mean of the view's."
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        count = self.components or max(task.n_clusters - 1, 1)
        sample = task.take(np.sort(context.rng.permutation(task.n_samples)[:SAMPLE_ROWS]))
        whitened = [self._whitened(view, max(self.rank, count), context.seed) for view in sample.views]
        scores, means, maps = zip(*whitened)
        directions = np.linalg.svd(np.hstack(scores), full_matrices=False)[2][:count].T
        parts = np.split(directions, np.cumsum([each.shape[1] for each in maps])[:-1])
        model = {f"weights.{number}": each @ part for number, (each, part) in enumerate(zip(maps, parts))}
        model["offset"] = np.sum([mean @ weights for mean, weights in zip(means, model.values())], axis=0)
        embedding = _variates(task.views, model)
        model["centres"] = kmeans(embedding, task.n_clusters, context.seed)[1]
        return Clustering(nearest_centre(embedding, model["centres"]), model, embedding)

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return nearest_centre(_variates(task.views, model), model["centres"])

    def _whitened(self, view: View, rank: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The whitened rows, the view's mean, and the map from centred rows to whitened ones."""
        points = view.matrix(dtype=np.float64)
        if not isinstance(points, np.ndarray) and min(view.shape) <= rank:
            points = points.toarray()
        with np.errstate(invalid="ignore"):  # A constant view has no shares of variance.
            pca = PCA(min(rank, *view.shape), random_state=seed).fit(points)
        variances = pca.explained_variance_
        real = variances > 1e-10 * (variances[0] + np.square(pca.mean_).mean())
        shrunk = (1 - self.shrinkage) * variances + self.shrinkage * variances.mean()
        mapping = pca.components_.T * np.divide(1, np.sqrt(shrunk), out=np.zeros_like(shrunk), where=real)
        return points @ mapping - pca.mean_ @ mapping, pca.mean_, mapping


def _variates(views: Views, model: Model) -> np.ndarray:
    """The sum of the views' canonical variates."""
    chunks = [
        sum(view.matrix(rows, np.float64) @ model[f"weights.{number}"] for number, view in enumerate(views))
        for rows in row_chunks(views)
    ]
    return np.vstack(chunks) - model["offset"]
