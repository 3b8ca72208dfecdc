"""SAMVC, against its updates written out a row at a time."""

import numpy as np
import pytest
from scipy import sparse

from methods.base import Context, Task
from methods.samvc import SAMVC, paced_losses

N, K = 40, 3


def plain(views, labels, rounds):
    weights = np.full((len(views), N), 1 / len(views))
    thresholds = None
    for _ in range(rounds):
        centres = [
            np.array([np.average(x[labels == c], axis=0, weights=d[labels == c]) for c in range(K)])
            for x, d in zip(views, weights)
        ]
        costs = [
            sum(d[row] * ((x[row] - f) ** 2).sum(axis=1) for x, f, d in zip(views, centres, weights))
            for row in range(N)
        ]
        labels = np.argmin(costs, axis=1)
        e = np.sqrt(
            [((x - f[labels]) ** 2).sum(axis=1) + np.finfo(float).eps for x, f in zip(views, centres)]
        )
        t = thresholds = 1.05 * np.sort(e)[:, [N // 2]] if thresholds is None else 1.15 * thresholds
        losses = np.select([e <= t / 3, e >= t], [e, 1e-9], e * t / 2 * (1 / e - 1 / t))
        alpha = 0.5 / np.sqrt(losses.sum(axis=1))
        weights = 0.5 * alpha[:, None] / losses
    return labels, alpha / alpha.sum()


def test_the_paced_loss_rises_to_a_third_of_the_threshold_and_is_gone_at_it():
    found = paced_losses(np.array([1.0, 2, 4, 6, 9]), np.array(6.0))

    np.testing.assert_allclose(found, [1, 2, 1, 1e-9, 1e-9])


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("rounds", [1, 2, 8])
def test_the_rounds_are_those_of_the_equations(rounds, storage):
    rng, start = np.random.default_rng(0), np.arange(N) % K
    views = [rng.random((N, width)) + 0.3 * np.eye(K, width)[start] for width in (4, 7)]
    labels, weights = plain(views, start, rounds)

    found = SAMVC(epochs=rounds).refine([storage(view) for view in views], start, K, Context())

    np.testing.assert_array_equal(found.labels, labels)
    np.testing.assert_allclose(found.details["view_weights"], weights, rtol=1e-9)


def test_a_columns_unit_and_origin_change_nothing():
    views = np.random.default_rng(0).integers(17, size=(2, N, 3))
    first, second = (SAMVC().run(Task.of(each, K), Context()) for each in (views, views * [1, 8, 1024] + 64))

    np.testing.assert_array_equal(first.labels, second.labels)
