"""The number of clusters, estimated without labels. Every method's `--clusters auto` comes from here."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import normalize

from methods.base import Task, Views
from methods.concord.diffusion import diffusion_map, slow_modes
from methods.concord.partitions import conductance, k_means, linkage
from methods.concord.sample import Sample
from methods.view import nonzero

ROWS = 2000
MOST_CLUSTERS = 120
FEWEST_ROWS_PER_CLUSTER = 5
RUNNERS_UP = 4
PATIENCE = 8
"""Counts in a row that must score below the best before the search ends."""
COEFFICIENTS = {"conductance": -7.38, "gap": 1.49, "modularity": 6.87, "silhouette": 9.56}
"""Fitted to labelled data by `python -m bench.calibration`."""
COMPONENTS, MODES = 50, 12
FEWEST_TESTED = 50
"""Rows. Fewer never answer 1, since they could not show groups if they had any."""


def estimate_clusters(
    views: Views, present: np.ndarray | None = None, seed: int = 0
) -> list[tuple[int, float]]:
    """The likeliest number of clusters and up to four runners-up, best first, each with its score.

    `present` is n x V booleans where rows lack views. The estimate is 1 if the rows cannot be told
    from one Gaussian cloud; it then takes the best runner-up's score.
    """
    task = Task(views, 0) if present is None else Task(views, 0, present=present)
    if task.n_samples < 3:
        return [(task.n_samples, 0.0)]
    cuts, weights = Cuts(task, seed), np.array(list(COEFFICIENTS.values()))
    scores: dict[int, float] = {}

    def consider(k: int) -> None:
        scores[k] = round(float(cuts.evidence(cuts.labels(k), k) @ weights), 4)

    def ranked() -> list[int]:
        return sorted(scores, key=lambda k: (-scores[k], k))

    for k in cuts.counts():
        consider(k)
        if ranked()[0] not in list(scores)[-PATIENCE:]:
            break
    # The steps grow with k, so the counts that they skipped beside the best are tried last.
    best = ranked()[0]
    for k in range(best - best // 8, min(best + best // 8, cuts.most) + 1):
        if k not in scores:
            consider(k)
    found = [(k, scores[k]) for k in ranked()]
    if len(cuts.rows) >= FEWEST_TESTED and cuts.is_one_cloud(found[0][0]):
        found.insert(0, (1, found[0][1]))
    return found[: 1 + RUNNERS_UP]


class Cuts:
    """One neighbour graph of a sample of the rows, which can be cut into any number of clusters."""

    def __init__(self, task: Task, seed: int) -> None:
        self.seed, self.rows = seed, np.random.default_rng(seed).permutation(task.n_samples)[:ROWS]
        n = len(self.rows)
        self.most = int(np.clip(n // FEWEST_ROWS_PER_CLUSTER, 2, MOST_CLUSTERS))
        self.sample = Sample.of(task.take(self.rows), 256, int(np.clip(n // 8, 2, 10)), seed)
        self.graph = self._graph(self.sample)
        self.values, self.vectors = slow_modes(self.graph, 2 * self.most, seed)
        # A view's last coordinate was constant before its rows were scaled to unit length.
        stacked = np.hstack([view[:, :-1] / nonzero(view[:, -1:]) for view in self.sample.filled])
        self.decomposition = np.linalg.svd(stacked - stacked.mean(axis=0), full_matrices=False)
        self.coordinates = (self.decomposition.U * self.decomposition.S)[:, :COMPONENTS]

    def _graph(self, sample: Sample) -> sparse.csr_array:
        return sample.graph(sample.shared(20, self.seed))

    def counts(self) -> Iterator[int]:
        k = 2
        while k <= self.most:
            yield k
            k += 1 + k // 8

    def labels(self, k: int) -> np.ndarray:
        # The graph of a single column falls into pieces at every small gap.
        if self.coordinates.shape[1] == 1:
            return k_means(self.coordinates, k, self.seed)
        points = diffusion_map(self.values[-2 * k :], self.vectors[:, -2 * k :], 4)
        return k_means(points, k, self.seed, restarts=2)

    def evidence(self, labels: np.ndarray, k: int) -> np.ndarray:
        """In the order of `COEFFICIENTS`. A cut that only one view sees earns little from the others."""
        evidence = {
            "conductance": conductance(linkage(self.graph, labels, k)),
            "gap": (self.values[-k] - self.values[-k - 1]) * np.sqrt(k),
            "modularity": modularity(linkage(self.sample.mean_graph, labels, k)),
            # In few dimensions a graph can be cut almost anywhere, so distances have a say too.
            "silhouette": silhouette(self.coordinates, labels),
        }
        return np.array([evidence[name] for name in COEFFICIENTS])

    def is_one_cloud(self, k: int) -> bool:
        """Whether the rows look no more grouped than after a random rotation of them.

        A rotation keeps all covariances, and turns any rows into a Gaussian cloud. Groups hold a random
        walk for longer than a cloud does; in few dimensions, where all walks are slow, they are tighter.
        """
        sample, n, count = self.sample, len(self.rows), max(k, MODES)
        directions, lengths, axes = self.decomposition
        draws = np.random.default_rng(self.seed).standard_normal(directions.shape, np.float32)
        rotated = np.linalg.qr(draws).Q
        edges = np.cumsum([view.shape[1] - 1 for view in sample.points])[:-1]
        points = [
            normalize(np.column_stack([view, np.ones(n, np.float32)])) * has[:, None]
            for view, has in zip(np.hsplit((rotated * lengths) @ axes, edges), sample.present.T)
        ]

        def looseness(graph: sparse.csr_array, coordinates: np.ndarray) -> np.ndarray:
            rates = np.cumsum(1.01 - slow_modes(graph, count, self.seed)[0][-2::-1])
            leading = (coordinates * lengths)[:, :MODES]
            return np.append(rates, [_scatter(leading, size, self.seed) for size in (2, k)])

        cloud = looseness(self._graph(replace(sample, points=points)), rotated)
        # Two clouds of n rows differ by about 1 / sqrt(n).
        return bool(np.all(cloud <= (1.05 + 3 / np.sqrt(n)) * looseness(self.graph, directions)))


def silhouette(points: np.ndarray, labels: np.ndarray) -> float:
    """The simplified one, which measures to the clusters' centres and not to all their rows."""
    distances, own = _to_centres(points, labels)
    if own.shape[1] == 1:
        return 0
    inside, outside = distances[own], np.where(own, np.inf, distances).min(axis=1)
    return float(np.mean((outside - inside) / nonzero(np.maximum(inside, outside))))


def _scatter(points: np.ndarray, k: int, seed: int) -> float:
    """The sum of squares within the clusters of k-means."""
    distances, own = _to_centres(points, k_means(points, k, seed))
    return float(np.square(distances[own]).sum())


def _to_centres(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance to the centre of each cluster that has rows, and which of them is its own."""
    own = labels[:, None] == np.unique(labels)
    return euclidean_distances(points, own.T @ points / own.sum(axis=0)[:, None]), own


def modularity(links: np.ndarray) -> float:
    """The share of the weight that lies within clusters, less what chance would put there (Newman, 2004)."""
    shares = links / max(links.sum(), 1)
    return float(np.trace(shares) - np.square(shares.sum(axis=1)).sum())
