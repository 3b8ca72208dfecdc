"""OPMC, against the three updates of its factors W, C and Y."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import zscore

from methods.base import Context, Task
from methods.opmc import OPMC

N, K = 80, 5


def factorise(views, labels, rng):
    """The labels and the loss, from a random C."""
    cs, losses = [rng.random((K, K)) for _ in views], []
    while len(losses) < 3 or abs(losses[-2] - losses[-3]) > 1e-5 * losses[-2]:
        y, products = np.eye(K)[labels], []
        for number, x in enumerate(views):
            left, _, right = np.linalg.svd(cs[number].T @ y.T @ x, full_matrices=False)
            w = left @ right
            cs[number] = np.linalg.pinv(y.T @ y) @ y.T @ x @ w.T
            products.append(cs[number] @ w)
        costs = np.mean([((x[:, None] - cw) ** 2).sum(axis=2) for x, cw in zip(views, products)], axis=0)
        labels = costs.argmin(axis=1)
        losses.append(costs.min(axis=1).sum())
    return labels, losses[-2]


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardise", [True, False])
def test_the_best_start_ends_where_the_updates_of_the_factors_do(standardise, storage):
    rng = np.random.default_rng(1)
    # One view is narrower than there are clusters.
    views = [rng.random((N, width)) * rng.uniform(1, 3, (N, 1)) for width in (12, 4)]
    scaled = [zscore(view, axis=1, ddof=1) for view in views] if standardise else views
    starts = Context().rng
    ends = [factorise(scaled, starts.integers(K, size=N), rng) for _ in range(4)]
    labels, loss = min(ends, key=lambda end: end[1])

    task = Task.of([storage(view) for view in views], K)
    found = OPMC(restarts=4, standardise_rows=standardise).run(task, Context())

    np.testing.assert_array_equal(found.labels, labels)
    assert found.details["loss"] == pytest.approx(loss, rel=1e-5)
