"""GMC: graph-based multiview clustering."""

from functools import reduce
from operator import add

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.sparse.linalg import norm
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from methods.base import Clustering, Context, Info, Method, Task, View
from methods.parts.anchors import points_of, squared_distances
from methods.parts.centres import kmeans
from methods.parts.simplex import project_to_simplex
from methods.view import nonzero

EPSILON = np.finfo(float).eps
DENSE_UP_TO = 1000
INVERSE_STEPS = 8


class GMC(Method):
    """A neighbour graph a view, fused into one that is cut until its k components are the clusters."""

    info = Info(
        name="gmc",
        source="Wang, Yang and Liu, IEEE TKDE 2020",
        cost="cubic",
        departures=(
            "The updates are those of the authors' code, whose fused graph starts from the plain mean of "
            "the views' graphs; view weights set the strength of the cut.",
            "Where the last graph does not have k components, k-means on its eigenvectors gives the "
            "clusters, with a warning. The authors return the components, however many.",
            "Rows of one or two columns are not standardised, as only a sign would remain.",
            "Components are counted on the graph, not from eigenvalues. Above 1,000 rows the eigenvectors "
            "come from inverse iteration.",
        ),
    )
    search_space = {"neighbours": [5, 10, 15, 30], "standardise_rows": [True, False]}

    neighbours: int = Field(default=15, ge=1, description="Neighbours of a row in each view's graph.")
    first_cut: float = Field(
        default=1.0, gt=0, description="The first lambda, doubled or halved until there are k components."
    )
    standardise_rows: bool = Field(
        default=True, description="Each row of each view to mean 0 and variance 1, as the authors do."
    )
    epochs: int = Field(default=20, ge=1, description="The most rounds.")

    def memory_needed(self, task: Task) -> int:
        return 12 * task.n_samples**2

    def fit(self, task: Task, context: Context) -> Clustering:
        k, count = task.n_clusters, min(self.neighbours + 1, task.n_samples - 1)
        near = [nearest(view, count, self.standardise_rows) for view in task.views]
        fused = reduce(add, (view_graph(*each) for each in near))
        fused = sparse.diags_array(1 / nonzero(fused.sum(axis=1))) @ fused
        embedding = smoothest(fused, k, context)
        weights, cut = np.full(len(near), 1 / len(near)), self.first_cut
        for _ in context.epochs(self.epochs):
            graphs = [view_graph(*each, 2 * weight * fused) for each, weight in zip(near, weights)]
            weights = np.array([0.5 / max(norm(fused - graph), EPSILON**0.5) for graph in graphs])
            fused = fuse(graphs, embedding, cut * np.mean(0.5 / (len(graphs) * weights)))
            found, labels = connected_components(fused, directed=False)
            context.log(components=found, cut=cut)
            if found == k:
                break
            if found < k:
                cut, embedding = 2 * cut, smoothest(fused, k, context)
            else:
                cut /= 2
        else:
            context.warn(f"the graph ended with {found} components, not {k}; k-means gave the clusters")
            labels = kmeans(embedding, k, context.seed)[0]
        details = {"view_weights": (weights / weights.sum()).tolist()}
        return Clustering(labels, embedding=embedding, details=details)


def nearest(view: View, count: int, standardise_rows: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest other rows, in order, and the squared distances to them."""
    if standardise_rows and view.width > 2:
        squared = _between_standard_rows(view)
    else:
        points = points_of(view)
        squared = squared_distances(points, points)
    np.fill_diagonal(squared, np.inf)
    rows = np.array([np.argsort(row, kind="stable")[:count].copy() for row in squared])
    return rows, np.take_along_axis(squared, rows, axis=1).astype(np.float64)


def _between_standard_rows(view: View) -> np.ndarray:
    """From the rows' correlations, so that a sparse view stays sparse."""
    points = view.matrix(dtype=np.float64)
    means = points.mean(axis=1)
    lengths = np.sqrt(np.maximum(row_norms(points, squared=True) - view.width * means**2, 0))
    varies = lengths > 1e-6 * row_norms(points)
    scale = varies / nonzero(lengths)
    squared = safe_sparse_dot(points, points.T, dense_output=True)
    for row, mean, own_scale, own in zip(squared, means, scale, varies):
        row[:] = 1.0 * own + varies - 2 * (row - view.width * mean * means) * own_scale * scale
    squared *= view.width - 1
    return squared


def view_graph(
    rows: np.ndarray, squared: np.ndarray, pull: sparse.csr_array | None = None
) -> sparse.csr_array:
    """Weights that fall linearly with the distance less the `pull`, to 0 at the last of the `rows`."""
    own = np.arange(len(rows)).repeat(rows.shape[1])
    costs = squared if pull is None else squared - pull[own, rows.ravel()].reshape(rows.shape)
    gains = costs[:, -1:] - costs
    weights = np.maximum(gains / (gains.sum(axis=1, keepdims=True) + EPSILON), 0)
    graph = sparse.csr_array((weights.ravel(), (own, rows.ravel())), (len(rows), len(rows)))
    graph.eliminate_zeros()
    return graph


def fuse(graphs: list[sparse.csr_array], embedding: np.ndarray, cut: float) -> sparse.csr_array:
    """The graphs' mean less `cut` times each link's squared length in the embedding; rows on the simplex."""
    mean = sparse.csr_array(sum(graphs) / len(graphs))
    degrees = np.diff(mean.indptr)
    own = np.arange(len(degrees)).repeat(degrees)
    lengths = row_norms(embedding[own] - embedding[mean.indices], squared=True)
    linked = np.arange(max(degrees.max(), 1)) < degrees[degrees > 0, None]
    padded = np.full(linked.shape, -np.inf)
    padded[linked] = mean.data - cut * lengths
    mean.data = project_to_simplex(padded)[linked]
    mean.eliminate_zeros()
    return mean


def smoothest(graph: sparse.csr_array, count: int, context: Context) -> np.ndarray:
    """The eigenvectors of the graph's Laplacian that have the least eigenvalues."""
    matrix, size = laplacian((graph + graph.T) / 2), graph.shape[0]
    if size <= max(DENSE_UP_TO, 4 * count):
        return eigh(matrix.toarray(), subset_by_index=[0, count - 1])[1]
    # A block, as eigenvalues repeat. One Cholesky factor costs a tenth of the full solution.
    factor = cho_factor((matrix + 1e-6 * sparse.eye_array(size)).toarray(order="F"), overwrite_a=True)
    block = context.rng.standard_normal((size, 3 * count + 20))
    for _ in range(INVERSE_STEPS):
        block = np.linalg.qr(cho_solve(factor, block, check_finite=False))[0]
    return block @ np.linalg.eigh(block.T @ (matrix @ block))[1][:, :count]
