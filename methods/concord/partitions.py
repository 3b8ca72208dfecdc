"""Making and comparing partitions of the rows."""

import warnings

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import rel_entr
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning

from methods.parts.centres import kmeans
from methods.view import nonzero

MANY_CLUSTERS = 128
"""Above it the restarts of k-means end about equally well, and their seeding takes most of a fit's time."""
SEEDING_COLUMNS = 64


def k_means(points: np.ndarray, k: int, seed: int, restarts: int = 3) -> np.ndarray:
    with warnings.catch_warnings():
        # A candidate with too few distinct rows merely loses to the others.
        warnings.simplefilter("ignore", ConvergenceWarning)
        if k <= MANY_CLUSTERS:
            return kmeans(points, k, seed, restarts)[0]
        # A random projection keeps the distances well enough to pick seeds that lie apart.
        projection = np.random.default_rng(seed).standard_normal((points.shape[1], SEEDING_COLUMNS))
        seeds = kmeans_plusplus(points @ projection, k, random_state=seed)[1]
        return KMeans(k, init=points[seeds], n_init=1).fit(points).labels_


def merged(labels: np.ndarray, graph: sparse.csr_array, k: int) -> np.ndarray:
    """Join clusters until k are left, always the two that are most densely linked for their volumes."""
    links = linkage(graph, labels, labels.max() + 1)
    volumes = links.sum(axis=1) + 1e-9
    density = links / volumes / volumes[:, None]
    np.fill_diagonal(density, -np.inf)
    owners = np.arange(len(links))
    for _ in range(len(links) - k):
        pair = kept, gone = list(divmod(int(density.argmax()), len(links)))
        density[kept] = density[:, kept] = np.average(density[pair], axis=0, weights=volumes[pair])
        density[gone] = density[:, gone] = -np.inf
        volumes[kept] += volumes[gone]
        owners[owners == gone] = kept
    return np.unique(owners[labels], return_inverse=True)[1]


def contingency(first: np.ndarray, second: np.ndarray, k: int) -> np.ndarray:
    return np.bincount(first.astype(np.int64) * k + second, minlength=k * k).reshape(k, k)


def overlap(first: np.ndarray, second: np.ndarray, k: int) -> float:
    """The share of the rows on which two partitions agree, once their clusters are matched."""
    table = contingency(first, second, k)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(first))


def linkage(graph: sparse.csr_array, labels: np.ndarray, k: int) -> np.ndarray:
    """The k x k weights of the edges between clusters."""
    edges = graph.tocoo()
    cells = labels[edges.row].astype(np.int64) * k + labels[edges.col]
    return np.bincount(cells, edges.data, k * k).astype(np.float64).reshape(k, k)


def conductance(links: np.ndarray) -> float:
    """The mean share of a cluster's edges that leave it, from their `linkage`."""
    return float(1 - np.mean(np.diag(links) / nonzero(links.sum(axis=1))))


def mutual_information(counts: np.ndarray) -> float:
    """Of a contingency table, in nats."""
    joint = counts.astype(np.float64) / max(counts.sum(), 1)
    return max(float(rel_entr(joint, np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()), 0)


def one_hot(labels: np.ndarray, k: int) -> np.ndarray:
    return np.eye(k, dtype=np.float32)[labels]
