"""Weighted nearest neighbours and Leiden clustering, the usual tools for single cells, through muon."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field
from sklearn.decomposition import PCA

from methods.base import Clustering, Context, Declined, Info, Task, View
from methods.parts.centres import kmeans, move_centres
from methods.parts.extras import FromLibrary

FEWEST_ROWS = 30
CANDIDATES = 200
RESOLUTIONS = (1e-4, 1e4)
SEARCH_STEPS = 20


class WNNLeiden(FromLibrary):
    """Leiden communities of a neighbour graph in which each row weights its views for itself."""

    info = Info(
        name="wnn_leiden",
        source="Hao et al. (2020), through muon and scanpy",
        min_views=2,
        departures=(
            "Leiden takes a resolution, not a number of clusters, so the resolution is bisected to meet k.",
            "Where no resolution gives k, the next finer communities are merged by k-means on their means, "
            "with a warning.",
            "Its time includes a minute or two in which Numba compiles muon's neighbour search.",
        ),
    )
    libraries = ("muon", "scanpy", "igraph")
    extra = "omics-methods"
    search_space = {"components": [10, 30, 50], "neighbours": [10, 15, 30]}

    components: int = Field(default=50, ge=1, description="Principal components of a view that is wider.")
    neighbours: int = Field(default=15, ge=2, le=100, description="Nearest neighbours of a row.")

    def check(self, task: Task) -> None:
        super().check(task)
        if task.n_samples < (fewest := max(FEWEST_ROWS, 2 * self.neighbours)):
            raise Declined(f"needs at least {fewest} rows, got {task.n_samples}")

    def fit(self, task: Task, context: Context) -> Clustering:
        import muon
        import scanpy

        points = [self._reduced(view, context.seed) for view in task.views]
        modalities = {f"view{number}": scanpy.AnnData(each) for number, each in enumerate(points)}
        for name, each in modalities.items():
            each.var_names = [f"{name}.{column}" for column in each.var_names]
            scanpy.pp.neighbors(each, self.neighbours, use_rep="X", random_state=context.seed)
        candidates = min(CANDIDATES, task.n_samples - 2)
        # They concern how mudata copies annotations, of which there are none.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            data = muon.MuData(modalities)
            muon.pp.neighbors(data, n_multineighbors=candidates, random_state=context.seed)
        weights = data.obs[[f"{name}:mod_weight" for name in modalities]].to_numpy().mean(axis=0)
        if not np.isfinite(weights).all():
            raise Declined("cannot weigh a view in which a row equals all its nearest neighbours")
        resolution, labels = search_resolution(partial(_leiden, data, context.seed), task.n_clusters)
        if (found := labels.max() + 1) > task.n_clusters:
            context.warn(f"no resolution gave {task.n_clusters} communities; k-means merged {found}")
            means = move_centres(np.hstack(points), np.zeros((found, 1)), labels)
            labels = kmeans(means, task.n_clusters, context.seed)[0][labels]
        return Clustering(labels, details={"resolution": resolution, "view_weights": weights.tolist()})

    def _reduced(self, view: View, seed: int) -> np.ndarray:
        if min(view.shape) <= self.components:
            return np.asarray(view)
        return PCA(self.components, random_state=seed).fit_transform(view.matrix())


def _leiden(data: Any, seed: int, resolution: float) -> np.ndarray:
    import scanpy

    scanpy.tl.leiden(data, resolution, flavor="igraph", n_iterations=2, random_state=seed)
    return data.obs["leiden"].to_numpy(int)


def search_resolution(communities: Callable[[float], np.ndarray], k: int) -> tuple[float, np.ndarray]:
    """A resolution that gives k communities, and those. Failing that, the fewest above k, or the most."""
    (low, high), tried = RESOLUTIONS, []
    for _ in range(SEARCH_STEPS):
        resolution = (low * high) ** 0.5
        labels = communities(resolution)
        surplus = labels.max() + 1 - k
        tried.append(((surplus < 0, abs(surplus)), resolution, labels))
        if surplus == 0:
            break
        low, high = (resolution, high) if surplus < 0 else (low, resolution)
    return min(tried, key=lambda each: each[0])[1:]
