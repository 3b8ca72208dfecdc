"""FMVACC: anchor graphs whose anchors are matched across views before they are fused."""

import numpy as np
from pydantic import Field
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from methods.base import Clustering, Context, Info, Method, Task, View
from methods.parts.anchors import kmeans_anchors, points_of
from methods.parts.centres import kmeans
from methods.parts.eigenvectors import top_left_singular_vectors
from methods.parts.scalings import standard
from methods.parts.simplex import project_to_simplex
from methods.view import Scaling

MIN_ROUNDS = 10
MATCHING_STEPS = 50
BALANCING_STEPS = 30
TOLERANCE = 1e-6


class FMVACC(Method):
    """An anchor graph a view, its anchors matched to the first view's; spectral clustering of their mean."""

    info = Info(
        name="fmvacc",
        source="Wang, Liu, Liu, Jin, Tu, Zhu and Zhu, NeurIPS 2022",
        min_views=2,
        revision=2,
        departures=(
            "One setting for all data, where the authors' script scores 36 with labels.",
            "The matching is rounded to a permutation, as the paper asks. The authors' code takes each "
            "column's largest entry, which can send every anchor to the same one.",
            "The top k singular vectors are clustered, as in the paper; the authors' code keeps them all.",
            "The first anchors come from 3 k-means++ starts on the centred view, not 10 random ones.",
            "A view with fewer columns than anchors counts as padded with zeros, so its anchors are "
            "orthonormal too. The authors' least-squares anchors let such a view drown the others.",
            "Each view stops on its own objective, not on the sum over views.",
        ),
    )
    quick = {"epochs": 10, "restarts": 1}
    search_space = {
        "anchors_per_cluster": [1, 2, 5],
        "beta": [0.01, 1.0, 100.0],
        "feature_weight": [0.0, 1e-4, 1.0, 1e4],
    }

    anchors_per_cluster: int = Field(default=2, ge=1, description="A view's anchors for each cluster.")
    beta: float = Field(
        default=100.0, ge=0, description="Ridge on the anchor graphs; more gives denser ones."
    )
    feature_weight: float = Field(
        default=1.0,
        ge=0,
        examples=[0.0, 1e4],
        description="In matching, the weight of shared rows against graph structure.",
    )
    epochs: int = Field(default=51, ge=1, description="The most rounds that refine a view's anchors.")
    restarts: int = Field(default=3, ge=1, description="Starts of the k-means that finds the first anchors.")

    def fit(self, task: Task, context: Context) -> Clustering:
        reference, *others = (self._graph(task, position, context) for position in range(len(task.views)))
        matched = (graph @ match_anchors(reference, graph, self.feature_weight).T for graph in others)
        fused = sum(matched, reference) / len(task.views)
        # A large beta leaves the graph nearly uniform, with its structure in the last digits of Z'Z.
        embedding = normalize(top_left_singular_vectors(fused.astype(np.float64), task.n_clusters))
        return Clustering(kmeans(embedding, task.n_clusters, context.seed)[0], embedding=embedding)

    def _graph(self, task: Task, position: int, context: Context) -> np.ndarray:
        """Z (n x m, rows on the simplex) and orthonormal A with the least |X - ZA'|^2 + beta |Z|^2."""
        view, count = task.views[position], self.anchors_per_cluster * task.n_clusters
        start = kmeans_anchors(points_of(view), count, context.seed, self.restarts)
        data, data_squared = standardised(view)
        graph = project_to_simplex(data @ start.T)
        previous = np.inf
        for epoch in context.epochs(self.epochs, f"graph{position + 1}"):
            scores = data @ fit_anchors(data.T @ graph)
            graph = project_to_simplex(scores / (1 + self.beta))
            loss = data_squared + float((graph * ((1 + self.beta) * graph - 2 * scores)).sum())
            context.log(loss=loss)
            if epoch + 1 >= MIN_ROUNDS and abs(previous - loss) < TOLERANCE * loss:
                break
            previous = loss
        return graph


def standardised(view: View) -> tuple[np.ndarray | LinearOperator, float]:
    """X with standard columns, and |X|^2. A sparse view is centred inside each product, and stays sparse."""
    scaling = standard(view)
    if not view.is_sparse:
        data = np.asarray(view.scaled(scaling))
        return data, float(row_norms(data, squared=True).sum(dtype=np.float64))
    points = view.scaled(Scaling(divisor=scaling.divisor)).matrix()
    mean = points.mean(axis=0)
    means = aslinearoperator(np.ones((len(view), 1), np.float32)) @ aslinearoperator(mean[None])
    squared = row_norms(points, squared=True).sum(dtype=np.float64) - len(view) * (mean @ mean)
    return aslinearoperator(points) - means, float(squared)


def fit_anchors(moments: np.ndarray) -> np.ndarray:
    """The best orthonormal A (d x m) given X'Z. If d < m, the first d rows of that for X padded to m."""
    left, _, right = np.linalg.svd(moments, full_matrices=False)
    return left @ right


def match_anchors(reference: np.ndarray, graph: np.ndarray, feature_weight: float) -> np.ndarray:
    """A permutation, with a 1 at (i, j) if anchor j of `graph` is sent to anchor i of `reference`."""
    shared_rows = (reference.T @ graph).astype(np.float64)
    own, other = reference.T @ reference, graph.T @ graph
    match = np.full_like(shared_rows, 1 / shared_rows.size)
    for _ in range(MATCHING_STEPS):
        previous = match
        match = (match + _doubly_stochastic(own @ match @ other + feature_weight * shared_rows)) / 2
        match /= match.max()
        if np.abs(match - previous).max() < TOLERANCE:
            break
    return np.eye(len(match), dtype=graph.dtype)[linear_sum_assignment(match, maximize=True)[1]]


def _doubly_stochastic(matrix: np.ndarray) -> np.ndarray:
    """Alternate between rows and columns that sum to 1 and entries that are not negative."""
    size = len(matrix)
    for _ in range(BALANCING_STEPS):
        row_means, column_means = matrix.mean(axis=1, keepdims=True), matrix.mean(axis=0)
        matrix = np.maximum(matrix + (1 / size + row_means.mean() - row_means) - column_means, 0)
    return matrix
