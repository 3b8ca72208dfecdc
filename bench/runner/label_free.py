"""Scores that need no labels, on one fixed sample of rows and in one space for all methods."""

import numpy as np
from scipy.special import rel_entr
from sklearn.metrics import euclidean_distances, silhouette_score

from bench.runner.protocol import sample_rows
from methods.view import Views

NEIGHBOURS = 10


class LabelFreeScorer:
    """Holds what depends on the data alone, so that scoring a run takes milliseconds."""

    def __init__(self, views: Views, present: np.ndarray | None = None) -> None:
        """A row counts only in the views that it has, by `present`."""
        self.rows = sample_rows(len(views[0]))
        size = len(self.rows)
        has = np.ones((size, len(views)), bool) if present is None else present[self.rows]
        squared_total = np.zeros((size, size))
        self.pairs = []
        for view, own in zip(views, map(np.flatnonzero, has.T)):
            if (count := min(NEIGHBOURS, len(own) - 1)) < 1:
                continue
            squared = euclidean_distances(view.matrix(self.rows[own], np.float64), squared=True)
            # Each view counts alike, whatever its scale and width.
            squared_total[np.ix_(own, own) if len(own) < size else ...] += squared / (squared.mean() or 1)
            np.fill_diagonal(squared, np.inf)
            self.pairs.append((own[:, None], own[np.argpartition(squared, count - 1, axis=1)[:, :count]]))
        # Two rows that share no view are at the mean distance.
        shared = has.astype(np.float32) @ has.T
        squared_total = np.where(shared > 0, squared_total * (len(views) / shared.clip(1)), len(views))
        self.distances = np.sqrt(squared_total).astype(np.float32)

    def __call__(self, assignments: np.ndarray) -> dict[str, float | None]:
        if (agreement := self.neighbour_agreement(assignments)) is None:
            return {"silhouette": None, "neighbour_agreement": None}
        silhouette = silhouette_score(self.distances, assignments[self.rows], metric="precomputed")
        return {"silhouette": float(silhouette), "neighbour_agreement": agreement}

    def neighbour_agreement(self, assignments: np.ndarray) -> float | None:
        clusters = assignments[self.rows]
        sizes = np.unique(clusters, return_counts=True)[1]
        if not (self.pairs and 1 < len(sizes) < len(clusters)):
            return None
        agreement = np.concatenate(
            [clusters[rows] == clusters[near] for rows, near in self.pairs], None
        ).mean()
        chance = (sizes * (sizes - 1)).sum() / (len(clusters) * (len(clusters) - 1))
        return surprise(float(agreement), float(chance))


def surprise(agreement: float, chance: float) -> float:
    """How unlikely this share of same-cluster neighbours is by chance: the divergence of the two, in nats.

    The plain difference (modularity) and Cohen's kappa both reward merging true clusters.
    """
    divergence = rel_entr(agreement, chance) + rel_entr(1 - agreement, 1 - chance)
    return float(np.copysign(divergence, agreement - chance))
