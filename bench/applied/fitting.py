"""One fit in this process, with the labels that `run` gives for the same seed."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from bench.applied.model import declining
from bench.errors import InputError
from bench.heartbeat import working
from methods.base import Context, Method, Task
from methods.cluster_count import estimate_clusters
from methods.kmeans import ConcatKMeans
from methods.model import Fit, fit

REFITTED_SHARE = 0.8
REFITTED_ROWS = 2000
REFITTED_ROWS_A_CLUSTER = 30
log = logging.getLogger(__name__)


def cluster_counts(task: Task, asked: Any, method: Method) -> list[tuple[int, float]]:
    """(k, score) of the k to use, and then of the runners-up if it was estimated."""
    if asked == "auto" and method.info.finds_k:
        return [(0, np.nan)]
    if asked == "auto":
        with declining("the estimate of k"), working("Estimating the number of clusters"):
            return [(int(k), float(score)) for k, score in estimate_clusters(task.views, task.present)]
    if not (isinstance(asked, Integral) and 1 <= int(asked) <= task.n_samples):
        raise InputError(
            f"the number of clusters must be 'auto' or from 1 to the {task.n_samples} rows, not {asked!r}"
        )
    return [(int(asked), np.nan)]


def fitted(method: Method, task: Task, context: Context) -> Fit:
    if task.n_clusters == 1:
        # Few methods are defined for one cluster, and all would give the same.
        method = ConcatKMeans(restarts=1)
    task = task if method.info.uses_class_names else replace(task, naming=None)
    with declining(method.info.name), working(f"Fitting {method.info.name}"):
        return fit(method, task, context)


def refits(done: Fit, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For random parts of the rows: their clusters, and those that a fit on that part alone gives them."""
    task, context = done.given, done.context
    most = max(REFITTED_ROWS, REFITTED_ROWS_A_CLUSTER * task.n_clusters)
    size = max(min(round(REFITTED_SHARE * task.n_samples), most), task.n_clusters)
    if count < 1 or not done.labels.any():
        return
    log.info("Measuring stability by %d more fits; --refits 0 skips them.", count)
    for seed in range(context.seed + 1, context.seed + 1 + count):
        rows = np.sort(np.random.default_rng(seed).permutation(task.n_samples)[:size])
        try:
            yield (
                done.labels[rows],
                fitted(done.method, task.take(rows), Context(seed, context.device)).labels,
            )
        except (ValueError, ArithmeticError) as error:
            log.warning("A fit on %d of the rows failed, and does not count: %s", size, error)
