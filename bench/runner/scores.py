"""Scores against the true classes, and warnings about cluster sizes."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix


def label_scores(classes: np.ndarray | None, clusters: np.ndarray) -> dict[str, Any]:
    """Over the rows that have a label; class -1 marks those that do not."""
    if classes is None:
        return {}
    labelled = classes >= 0
    classes, clusters = classes[labelled], clusters[labelled]
    if not len(classes):
        return {"n_scored": 0}
    counts = contingency_matrix(classes, clusters)
    class_sizes = counts.sum(axis=1, keepdims=True)
    rows, columns = counts.nonzero()
    cells = [np.unique(classes)[rows], np.unique(clusters)[columns], counts[rows, columns]]
    return {
        "acc": _best_matching(counts) / len(classes),
        "nmi": float(normalized_mutual_info_score(classes, clusters, average_method="arithmetic")),
        "ari": float(adjusted_rand_score(classes, clusters)),
        "purity": float(counts.max(axis=0).sum() / len(classes)),
        "balanced_acc": _best_matching(counts / class_sizes) / len(counts),
        **_pair_scores(counts),
        "majority_floor": float(class_sizes.max() / len(classes)),
        "n_scored": len(classes),
        "contingency": [tuple(cell) for cell in np.column_stack(cells).tolist()],
    }


def _pair_scores(counts: np.ndarray) -> dict[str, float]:
    """A pair of rows is found when it shares a cluster, and true when it shares a class."""
    both, true, found = (
        int((sizes * (sizes - 1)).sum()) for sizes in (counts, counts.sum(axis=1), counts.sum(axis=0))
    )
    return {
        "fscore": 2 * both / (true + found or 1),
        "pair_precision": both / (found or 1),
        "recall": both / (true or 1),
    }


def _best_matching(gain: np.ndarray) -> float:
    """One cluster a class at most; what stays unmatched counts as wrong."""
    return float(gain[linear_sum_assignment(gain, maximize=True)].sum())


def size_warnings(sizes: np.ndarray, n_clusters: int) -> list[str]:
    """`sizes` counts the fitted rows of each cluster."""
    found = sizes[sizes > 0]
    warnings = []
    if len(found) != n_clusters:
        warnings.append(f"found {len(found)} clusters, not the {n_clusters} asked for")
    tiny = np.count_nonzero(found < max(5, found.sum() / n_clusters / 10))
    if len(found) > 1 and (share := found.max() / found.sum()) > 0.9:
        warnings.append(f"collapsed: one cluster holds {share:.0%} of the rows")
    elif tiny >= n_clusters / 5:
        warnings.append(f"{tiny} of {n_clusters} clusters are tiny; the data may have fewer clusters")
    return warnings
