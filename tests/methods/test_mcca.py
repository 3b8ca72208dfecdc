import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag, eigh
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Task
from methods.mcca import MCCA


@pytest.mark.parametrize("shrinkage", [0, 0.4])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_variates_solve_the_generalised_eigenproblem(shrinkage, store):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(80, 2))
    views = [5 + shared @ rng.normal(size=(2, d)) + rng.normal(size=(80, d)) for d in (3, 5, 4)]
    within = [np.cov(view.T) for view in views]
    shrunk = [(1 - shrinkage) * c + shrinkage * np.trace(c) / len(c) * np.eye(len(c)) for c in within]
    joined = np.hstack(views) - np.hstack(views).mean(axis=0)
    expected = joined @ eigh(np.cov(joined.T), block_diag(*shrunk))[1][:, -2:]

    found = MCCA(shrinkage=shrinkage).run(Task.of(list(map(store, views)), 3), Context()).embedding

    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_what_the_views_share_outweighs_a_louder_split_in_one_of_them():
    rng, classes = np.random.default_rng(0), np.arange(200) % 2
    views = [np.c_[classes + rng.normal(0, 0.1, 200), 2 * rng.integers(2, size=200)] for _ in range(2)]

    assert adjusted_rand_score(classes, MCCA().run(Task.of(views, 2), Context()).labels) == 1
