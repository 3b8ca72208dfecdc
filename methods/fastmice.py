"""FastMICE: fast multiview clustering via ensembles."""

import math
from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.linalg import eigh
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from methods.base import Clustering, Context, Info, Method, Task
from methods.parts.anchors import points_of, squared_distances
from methods.parts.centres import move_centres
from methods.parts.eigenvectors import normalise_in_place
from methods.parts.neighbours import nearest
from methods.parts.scalings import is_count_like
from methods.view import Matrix

EPSILON = np.finfo(float).eps
COLUMN_SHARES = (0.2, 0.8)
CANDIDATES_PER_ANCHOR = 10
ROUGH_STEPS = 5
FINAL_STEPS, FINAL_RESTARTS = 20, 5


class FastMICE(Method):
    """The consensus of 20 spectral clusterings, each of an anchor graph of random views and columns."""

    info = Info(
        name="fastmice",
        source="Huang, Wang and Lai, IEEE TKDE 2023",
        departures=(
            "A row's nearest anchors are exact; the authors search near its nearest group of anchors.",
            "The authors advise the cosine for text. Here each view that looks like word counts gets it.",
        ),
    )
    quick = {"members": 10, "anchors": 200}
    search_space = {"anchors": [200, 500, 1000], "neighbours": [3, 5, 10]}

    members: int = Field(default=20, ge=1, description="Clusterings in the ensemble.")
    anchors: int = Field(default=1000, ge=1, description="Anchors of a member, shared among its views.")
    neighbours: int = Field(default=5, ge=1, description="Anchors linked to a row, shared likewise.")
    distance: Literal["auto", "euclidean", "cosine"] = Field(
        default="auto", description="`auto` takes the cosine for views that look like word counts."
    )

    def fit(self, task: Task, context: Context) -> Clustering:
        views = []
        for view in task.views:
            cosine = is_count_like(view) if self.distance == "auto" else self.distance == "cosine"
            views.append((view.matrix() if cosine else points_of(view), cosine))
        k, rng = task.n_clusters, context.rng
        members = [self._member(views, k, rng) for _ in context.epochs(self.members, "members")]
        embedding = transfer_cut(sparse.hstack(members, format="csr"), k)
        tries = (lloyd(embedding, k, FINAL_STEPS, True, rng) for _ in range(FINAL_RESTARTS))
        labels, _ = max(tries, key=lambda found: np.vdot(embedding, found[1][found[0]]))
        return Clustering(labels, embedding=embedding)

    def _member(self, views: list[tuple[Matrix, bool]], k: int, rng: np.random.Generator) -> sparse.csr_array:
        """The indicator matrix of k to 2k clusters, from a random group of views."""
        n_rows, size = views[0][0].shape[0], rng.integers(1, len(views) + 1)
        n_anchors = max(math.ceil(min(self.anchors, n_rows) / size), min(2 * k, n_rows))
        graphs = []
        for points, cosine in (views[position] for position in rng.permutation(len(views))[:size]):
            width = math.ceil(rng.uniform(*COLUMN_SHARES) * points.shape[1])
            part = points[:, np.sort(rng.permutation(points.shape[1])[:width])]
            part = normalize(part) if cosine else part
            candidates = part[rng.permutation(n_rows)[: CANDIDATES_PER_ANCHOR * n_anchors]]
            anchors = lloyd(candidates, n_anchors, ROUGH_STEPS, cosine, rng)[1]
            graphs.append(anchor_links(part, anchors, math.ceil(self.neighbours / size), cosine))
        count = min(int(rng.integers(k, 2 * k + 1)), n_rows)
        labels = lloyd(
            transfer_cut(sparse.hstack(graphs, format="csr"), count), count, ROUGH_STEPS, True, rng
        )[0]
        return sparse.eye_array(count, format="csr")[labels]


def anchor_links(points: Matrix, anchors: np.ndarray, count: int, cosine: bool) -> sparse.csr_array:
    """Each row's similarities to its nearest anchors, at unit length. The cosine expects unit rows."""
    if cosine and anchors.any():
        # An empty anchor has no direction, yet would be nearer to most rows than any other.
        anchors = anchors[anchors.any(axis=1)]
    squares, places = nearest(points, anchors, count)
    squares = squares.astype(np.float64)
    if cosine:
        similar = (1 - squares / 2) * (row_norms(points) > 0)[:, None]
    else:
        similar = np.exp(-squares / (2 * (np.sqrt(squares).mean() + EPSILON) ** 2))
    similar = np.maximum(similar / (np.linalg.norm(similar, axis=1, keepdims=True) + EPSILON), EPSILON)
    starts = np.arange(0, similar.size + 1, similar.shape[1])
    return sparse.csr_array((similar.ravel(), places.ravel(), starts), (len(similar), len(anchors)))


def transfer_cut(links: sparse.csr_array, count: int) -> np.ndarray:
    """The rows' part of a bipartite graph's leading eigenvectors, found on its small side; at unit length."""
    links = links[:, np.flatnonzero(links.sum(axis=0))]
    steps, size = normalize(links, "l1"), links.shape[1]
    small = normalise_in_place((links.T @ steps).toarray())
    vectors = eigh(small, subset_by_index=[max(size - count, 0), size - 1], driver="evx")[1]
    return normalize(steps @ (vectors / np.sqrt(links.sum(axis=0))[:, None]))


def lloyd(
    points: Matrix, count: int, steps: int, cosine: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres after a few steps of k-means from random rows, on the sphere for the cosine.

    An empty cluster takes the row that is farthest from its centre.
    """
    start = points[rng.permutation(points.shape[0])[:count]]
    centres = start if isinstance(start, np.ndarray) else start.toarray()
    labels = np.full(points.shape[0], -1)
    for _ in range(steps):
        costs = points @ -centres.T if cosine else squared_distances(points, centres)
        previous, labels = labels, costs.argmin(axis=1)
        empty = np.setdiff1d(np.arange(count), labels)
        labels[np.argsort(-costs[np.arange(len(labels)), labels])[: len(empty)]] = empty
        if np.array_equal(previous, labels):
            break
        centres = move_centres(points, centres, labels)
        centres = normalize(centres) if cosine else centres
    return labels, centres
