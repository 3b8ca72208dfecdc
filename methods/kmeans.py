"""k-means baselines: on all views joined, and on one view."""

import numpy as np
from pydantic import Field
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import silhouette_score

from methods.base import Clustering, Context, Declined, Info, Method, Model, Task, Views
from methods.parts.centres import MINI_BATCH_ABOVE, kmeans, nearest_centre
from methods.parts.joining import balanced_as_stored, balancing, side_by_side
from methods.parts.scalings import rescale, scaling_arrays
from methods.view import row_chunks

LARGE_ROWS, LARGE_COLUMNS = 10_000, 1000
MOST_DIRECTIONS = 200
LAST_STEPS = 30
BATCH_ROWS = 4096
STREAM_PASSES = 3
SILHOUETTE_ROWS = 2000


class ConcatKMeans(Method):
    """k-means on the joined views, each brought to the same size."""

    info = Info(
        name="kmeans_concat",
        source="Lloyd (1982), through scikit-learn",
        revision=2,
        inductive=True,
        departures=(
            "Above 10,000 rows and 1,000 columns, the starts compete in the 2k leading singular directions, "
            "and the winner takes at most 30 steps in all columns.",
            "Above 100,000 rows: three passes of mini-batch k-means from one start.",
        ),
    )
    search_space = {"restarts": [1, 10, 50]}

    restarts: int = Field(default=10, ge=1, description="Starts; the lowest inertia wins.")

    def fit(self, task: Task, context: Context) -> Clustering:
        scalings = scaling_arrays(balancing(task.views))
        views = rescale(task.views, scalings)
        centres = _centres(views, task.n_clusters, self.restarts, context)
        return Clustering(_assign(views, centres), {"centres": centres, **scalings})

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return _assign(balanced_as_stored(task.views, model), model["centres"])


class SingleViewKMeans(Method):
    """k-means on one view: by default the view whose clusters have the best silhouette."""

    info = Info(
        name="kmeans_single",
        source="Lloyd (1982), through scikit-learn",
        revision=2,
        inductive=True,
        departures=(
            "The view is picked by silhouette, where papers report the view with the best accuracy.",
            "Above 10,000 rows and 1,000 columns, the starts compete in the 2k leading singular directions, "
            "and the winner takes at most 30 steps in all columns.",
            "Above 100,000 rows: three passes of mini-batch k-means from one start.",
        ),
    )
    search_space = {"restarts": [1, 10, 50]}

    view: str = Field(
        default="auto",
        examples=["view1", "view2"],
        description="The name of the view to use; `auto` takes the one with the highest silhouette.",
    )
    restarts: int = Field(default=10, ge=1, description="Starts; the lowest inertia wins.")

    def check(self, task: Task) -> None:
        super().check(task)
        names = [view.name for view in task.views]
        if self.view not in ("auto", *names):
            raise Declined(f"no view is named {self.view!r}; the views are {', '.join(names)}")

    def fit(self, task: Task, context: Context) -> Clustering:
        sample = context.rng.permutation(task.n_samples)[:SILHOUETTE_ROWS]
        scalings, candidates = scaling_arrays(balancing(task.views)), []
        for position, view in enumerate(rescale(task.views, scalings)):
            if self.view in ("auto", view.name):
                centres = _centres([view], task.n_clusters, self.restarts, context)
                labels = _assign([view], centres)
                scorable = 1 < len(np.unique(labels[sample])) < len(sample)
                score = silhouette_score(side_by_side([view], sample), labels[sample]) if scorable else -1
                candidates.append((score, position, centres, labels))
        _, position, centres, labels = max(candidates, key=lambda candidate: candidate[0])
        model = {"centres": centres, "view": np.array(position), **scalings}
        return Clustering(labels, model, details={"view": task.views[position].name})

    def predict(self, model: Model, task: Task, context: Context) -> np.ndarray:
        return _assign([balanced_as_stored(task.views, model)[int(model["view"])]], model["centres"])


def _centres(views: Views, n_clusters: int, restarts: int, context: Context) -> np.ndarray:
    n_rows = len(views[0])
    if n_rows <= MINI_BATCH_ABOVE:
        points = side_by_side(views)
        if n_rows <= LARGE_ROWS or points.shape[1] <= LARGE_COLUMNS:
            return kmeans(points, n_clusters, context.seed, restarts)[1]
        # A start costs a pass over all columns for each centre and each step, so starts compete in a few.
        svd = TruncatedSVD(min(2 * n_clusters, MOST_DIRECTIONS), random_state=context.seed)
        start = svd.inverse_transform(
            kmeans(svd.fit_transform(points), n_clusters, context.seed, restarts)[1]
        )
        return KMeans(n_clusters, init=start, max_iter=LAST_STEPS, copy_x=False).fit(points).cluster_centers_
    # Streamed, so that memory does not grow with the rows.
    model = MiniBatchKMeans(n_clusters, random_state=context.seed, compute_labels=False)
    batches = max(n_rows // max(BATCH_ROWS, 5 * n_clusters), 1)
    for _ in context.epochs(STREAM_PASSES):
        for rows in np.array_split(context.rng.permutation(n_rows), batches):
            model.partial_fit(side_by_side(views, rows))
    return model.cluster_centers_


def _assign(views: Views, centres: np.ndarray) -> np.ndarray:
    return np.concatenate([nearest_centre(side_by_side(views, rows), centres) for rows in row_chunks(views)])
