"""Spectral clustering on all views joined."""

import warnings

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from methods.base import EMBEDDING_CELLS, Clustering, Context, Info, Method, Task
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.joining import balanced, side_by_side
from methods.view import row_chunks

EXACT_UP_TO = 10_000


class ConcatSpectral(Method):
    """Normalised cuts on the nearest-neighbour graph of the joined views, each at unit row length."""

    info = Info(
        name="spectral_concat",
        source="Shi and Malik (2000), through scikit-learn",
        cost="quadratic",
        departures=(
            "Above 10,000 rows the graph joins 10,000 random anchors, and each row takes the mean "
            "embedding of its nearest anchors; from there on the cost is linear.",
            "Above 33 million rows x clusters, the final k-means is fitted to a sample of that size.",
        ),
    )
    search_space = {"neighbours": [5, 10, 20, 40]}

    neighbours: int = Field(default=10, ge=2, description="Nearest neighbours of a row, itself included.")

    def fit(self, task: Task, context: Context) -> Clustering:
        n_anchors = min(task.n_samples, max(EXACT_UP_TO, 2 * task.n_clusters))
        views = balanced(task.views)
        anchors = side_by_side(views, np.sort(context.rng.permutation(task.n_samples)[:n_anchors]))
        neighbours = min(self.neighbours, n_anchors)
        graph = sparse.csr_matrix(kneighbors_graph(anchors, neighbours, include_self=True))
        with warnings.catch_warnings():
            # Well separated clusters give such a graph, and are found all the same.
            warnings.filterwarnings("ignore", "Graph is not fully connected")
            embedding = spectral_embedding(
                (graph + graph.T) / 2,
                n_components=min(task.n_clusters, n_anchors - 1),
                drop_first=False,
                random_state=context.seed,
            )
        if n_anchors < task.n_samples:
            index = NearestNeighbors(n_neighbors=neighbours).fit(anchors)
            chunks = [index.kneighbors_graph(side_by_side(views, rows)) for rows in row_chunks(views)]
            links = sparse.vstack(chunks, format="csr", dtype=np.float32) / neighbours
            embedding = embedding.astype(np.float32)
            if task.n_samples * task.n_clusters > EMBEDDING_CELLS:
                return Clustering(_cluster_in_chunks(links, embedding, task.n_clusters, context))
            embedding = links @ embedding
        return Clustering(kmeans(embedding, task.n_clusters, context.seed)[0], embedding=embedding)


def _cluster_in_chunks(
    links: sparse.csr_matrix, anchors: np.ndarray, n_clusters: int, context: Context
) -> np.ndarray:
    """The rows' embedding, `links @ anchors`, is never held whole: the centres come from a sample."""
    n_rows, size = links.shape[0], max(EMBEDDING_CELLS // n_clusters, 2 * n_clusters)
    sample = context.rng.permutation(n_rows)[:size]
    centres = kmeans(links[sample] @ anchors, n_clusters, context.seed)[1]
    chunks = (links[start : start + size] @ anchors for start in range(0, n_rows, size))
    return np.concatenate([nearest_centre(chunk, centres) for chunk in chunks])
