"""The number of clusters, estimated without labels."""

import numpy as np
from scipy import sparse

from methods.base import Task, Views
from methods.concord.diffusion import diffusion_map, slow_modes
from methods.concord.partitions import k_means, one_hot
from methods.concord.sample import Sample

ROWS = 2000
MOST_CLUSTERS = 120
FEWEST_ROWS_PER_CLUSTER = 5
RUNNERS_UP = 4
PATIENCE = 6
"""Counts in a row that must score below the best before the search ends."""
GAP_WEIGHT = 0.03
GAP_FLOOR = 0.0001


def estimate_clusters(
    views: Views, present: np.ndarray | None = None, seed: int = 0
) -> list[tuple[int, float]]:
    """The likeliest number of clusters and up to four runners-up, best first, each with its score.

    `present` is n x V booleans where rows lack views. The estimate is at least 2, given two rows.
    A count scores the modularity of its clustering in the single views' graphs, which a cut that
    only one view sees does not raise, plus a little for the spectral gap after it.
    """
    task = Task(views, 0) if present is None else Task(views, 0, present=present)
    task = task.take(np.random.default_rng(seed).permutation(task.n_samples)[:ROWS])
    n = task.n_samples
    if n < 3:
        return [(n, 0.0)]
    most = int(np.clip(n // FEWEST_ROWS_PER_CLUSTER, 2, MOST_CLUSTERS))
    sample = Sample.of(task, components=128, neighbours=int(np.clip(n // 8, 2, 10)), seed=seed)
    values, vectors = slow_modes(sample.graph(sample.shared(20, seed)), 2 * most, seed)
    rates = np.log(np.maximum(1 - values[::-1], 0) + GAP_FLOOR)
    scores: dict[int, float] = {}

    def consider(k: int) -> None:
        labels = k_means(diffusion_map(values[-2 * k :], vectors[:, -2 * k :], 4), k, seed)
        gap = rates[k] - rates[k - 1]
        scores[k] = round(float(modularity(sample.mean_graph, one_hot(labels, k)) + GAP_WEIGHT * gap), 4)

    def ranked() -> list[int]:
        return sorted(scores, key=lambda k: (-scores[k], k))

    k = 2
    while k <= most and (not scores or ranked()[0] in list(scores)[-PATIENCE:]):
        consider(k)
        k += 1 + k // 8
    # The steps grow with k, so the counts that they skipped beside the best are tried last.
    best = ranked()[0]
    for k in range(best - best // 8, min(best + best // 8, most) + 1):
        if k not in scores:
            consider(k)
    return [(k, scores[k]) for k in ranked()[: 1 + RUNNERS_UP]]


def modularity(graph: sparse.csr_array, members: np.ndarray) -> float:
    """The share of the weight that lies within clusters, less what chance would put there (Newman, 2004)."""
    shares = members.T @ (graph @ members) / max(graph.sum(), 1)
    return float(np.trace(shares) - np.square(shares.sum(axis=1)).sum())
