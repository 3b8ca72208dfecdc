"""Spectral clustering on all views joined."""

import warnings

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from sklearn.manifold import spectral_embedding
from sklearn.preprocessing import normalize

from methods.base import EMBEDDING_CELLS, Clustering, Context, Info, Method, Task
from methods.parts.centres import kmeans, nearest_centre
from methods.parts.joining import balanced, side_by_side
from methods.parts.neighbours import NeighbourIndex
from methods.view import row_chunks

EXACT_UP_TO = 10_000
DIRECT_BAND = 8
"""For each cluster."""
TOLERANCE = 1e-4


class ConcatSpectral(Method):
    """Normalised cuts on the nearest-neighbour graph of the joined views, each brought to the same size."""

    info = Info(
        name="spectral_concat",
        source="Shi and Malik (2000), through scikit-learn",
        revision=2,
        departures=(
            "Above 2,500 rows the neighbours are approximate: a row looks among about 1,800 near rows.",
            "Above 10,000 rows the graph joins 10,000 random anchors, and each row takes the mean "
            "embedding of its nearest anchors.",
            "Above 33 million rows x clusters, the final k-means is fitted to a sample of that size.",
        ),
    )
    search_space = {"neighbours": [5, 10, 20, 40]}

    neighbours: int = Field(default=10, ge=2, description="Nearest neighbours of a row, itself included.")

    def fit(self, task: Task, context: Context) -> Clustering:
        n_anchors = min(task.n_samples, max(EXACT_UP_TO, 2 * task.n_clusters))
        views = balanced(task.views)
        anchors = np.sort(context.rng.permutation(task.n_samples)[:n_anchors])
        index = NeighbourIndex(side_by_side(views, anchors), context.seed)
        chunks = [index.graph(side_by_side(views, rows), self.neighbours) for rows in row_chunks(views)]
        links = sparse.vstack(chunks, format="csr")
        embedding = _embedding(links[anchors], task.n_clusters, context.seed)
        if n_anchors < task.n_samples:
            links = normalize(links, "l1")
            embedding = embedding.astype(np.float32)
            if task.n_samples * task.n_clusters > EMBEDDING_CELLS:
                return Clustering(_cluster_in_chunks(links, embedding, task.n_clusters, context))
            embedding = links @ embedding
        return Clustering(kmeans(embedding, task.n_clusters, context.seed)[0], embedding=embedding)


def _embedding(links: sparse.csr_array, n_clusters: int, seed: int) -> np.ndarray:
    graph = sparse.csr_matrix(links + links.T, dtype=np.float64) / 2
    # Factorising a graph is cheap if its band is narrow. If not, its paths are short, and iterating is.
    narrow = _band(graph) < DIRECT_BAND * max(n_clusters, 10)
    with warnings.catch_warnings():
        # Well separated clusters give such a graph, and are found all the same.
        warnings.filterwarnings("ignore", "Graph is not fully connected")
        return spectral_embedding(
            graph,
            n_components=min(n_clusters, graph.shape[0] - 1),
            eigen_solver="arpack" if narrow else "lobpcg",
            eigen_tol="auto" if narrow else TOLERANCE,
            drop_first=False,
            random_state=seed,
        )


def _band(graph: sparse.csr_matrix) -> float:
    """The RMS length of a link, once the rows are ordered to keep links short."""
    place = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    rows, columns = graph.nonzero()
    return float(np.sqrt(np.square(place[rows] - place[columns]).mean()))


def _cluster_in_chunks(
    links: sparse.csr_array, anchors: np.ndarray, n_clusters: int, context: Context
) -> np.ndarray:
    """The rows' embedding, `links @ anchors`, is never held whole: the centres come from a sample."""
    n_rows, size = links.shape[0], max(EMBEDDING_CELLS // n_clusters, 2 * n_clusters)
    sample = context.rng.permutation(n_rows)[:size]
    centres = kmeans(links[sample] @ anchors, n_clusters, context.seed)[1]
    chunks = (links[start : start + size] @ anchors for start in range(0, n_rows, size))
    return np.concatenate([nearest_centre(chunk, centres) for chunk in chunks])
