import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm

from methods.base import Context, Task
from methods.snf import SNF

N, NEAR, WIDTH, STEPS = 30, 5, 0.6, 3


def plain(views):
    """The paper's equations 1 to 4 and 7, dense and in float64."""

    def full_kernel(weights):
        others = weights * (1 - np.eye(N))
        kernel = others / (2 * others.sum(axis=1, keepdims=True)) + np.eye(N) / 2
        return (kernel + kernel.T) / 2

    states, local_kernels = [], []
    for view in views:
        distances = cdist(view, view)
        local = np.sort(distances)[:, 1 : NEAR + 1].mean(axis=1)
        state = full_kernel(norm.pdf(distances, scale=WIDTH * (np.add.outer(local, local) + distances) / 3))
        kept = state * (state >= np.sort(state)[:, [-NEAR]])
        states.append(state)
        local_kernels.append(kept / kept.sum(axis=1, keepdims=True))
    for _ in range(STEPS):
        states = [
            full_kernel(kernel @ np.mean(np.delete(states, v, axis=0), axis=0) @ kernel.T)
            for v, kernel in enumerate(local_kernels)
        ]
    return full_kernel(np.mean(states, axis=0))


def test_the_fused_network_is_that_of_the_plain_equations():
    rng = np.random.default_rng(0)
    views = [unit * rng.normal(size=(N, width)) for unit, width in ((1, 4), (1000, 7), (0.01, 2))]

    fused = SNF(neighbours=NEAR, width=WIDTH, steps=STEPS).fused(Task.of(views, 2), Context())

    np.testing.assert_allclose(fused, plain(views), atol=1e-6)
