"""SNF: similarity network fusion."""

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.preprocessing import normalize

from methods.base import Clustering, Context, Info, Method, Task, View
from methods.parts.anchors import points_of, squared_distances
from methods.parts.centres import kmeans
from methods.parts.eigenvectors import normalise_in_place, top_eigenvectors
from methods.view import nonzero


class SNF(Method):
    """Each view's network diffuses the other views' along its strongest links; their mean is cut."""

    info = Info(
        name="snf",
        source="Wang, Mezlini, Demir, Fiume, Tu, Brudno, Haibe-Kains and Goldenberg, Nature Methods 2014",
        min_views=2,
        cost="quadratic",
        departures=(
            "The kernel and the updates are those of the authors' SNFtool 2.3.1, on Euclidean distances.",
            "k-means clusters the eigenvectors, where SNFtool rotates them to the nearest indicators.",
        ),
    )
    quick = {"steps": 5}
    search_space = {"neighbours": [10, 20, 30], "width": [0.3, 0.5, 0.8]}

    neighbours: int = Field(default=20, ge=2, description="A row's neighbours; the paper's K.")
    width: float = Field(default=0.5, gt=0, description="The kernel's width, in local distances; mu.")
    steps: int = Field(default=20, ge=1, description="Rounds of diffusion.")

    def memory_needed(self, task: Task) -> int:
        return 4 * (len(task.views) + 3) * task.n_samples**2

    def fit(self, task: Task, context: Context) -> Clustering:
        start = context.rng.standard_normal((task.n_samples, task.n_clusters))
        embedding = normalize(top_eigenvectors(normalise_in_place(self.fused(task, context)), start))
        return Clustering(kmeans(embedding, task.n_clusters, context.seed)[0], embedding=embedding)

    def fused(self, task: Task, context: Context) -> np.ndarray:
        count = min(self.neighbours, task.n_samples - 1)
        networks = [_half_to_others(_affinity(view, count, self.width)) for view in task.views]
        links = [_strongest(network, count) for network in networks]
        for _ in context.epochs(self.steps):
            total = sum(networks)
            for position, link in enumerate(links):
                # The sum of the others will do for their mean, as rows are scaled afterwards.
                networks[position] = _half_to_others(link @ (link @ (total - networks[position])).T)
        return _half_to_others(np.asarray(sum(networks)))


def _affinity(view: View, count: int, width: float) -> np.ndarray:
    """A normal density of the distance, as wide as the mean of it and both rows' local distances."""
    points = points_of(view)
    distances = np.sqrt(squared_distances(points, points))
    distances /= distances.mean() or 1
    np.fill_diagonal(distances, 0)
    local = np.partition(distances, count, axis=1)[:, : count + 1].sum(axis=1) / count
    spread = np.maximum((local[:, None] + local + distances) * (width / 3), 1e-6)
    # Anything smaller would give subnormal products, which are many times slower.
    return np.exp(np.maximum(-0.5 * (distances / spread) ** 2, -40)) / spread


def _half_to_others(network: np.ndarray) -> np.ndarray:
    """Each row keeps half its weight and shares out the rest; then the mean of both directions."""
    np.fill_diagonal(network, 0)
    network /= 4 * nonzero(network.sum(axis=1, keepdims=True))
    network = network + network.T
    np.fill_diagonal(network, 0.5)
    return network


def _strongest(network: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's largest weights, its own among them, scaled to sum to 1."""
    columns = np.argpartition(network, -count, axis=1)[:, -count:]
    weights = normalize(np.take_along_axis(network, columns, axis=1), "l1")
    starts = np.arange(len(network) + 1) * count
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), network.shape)
