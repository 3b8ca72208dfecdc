import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from methods.base import Context, Task
from methods.coreg_spectral import CoregSpectral
from methods.parts.eigenvectors import DENSE_UP_TO

K, COUPLING, ROUNDS = 3, 0.1, 2


def blobs(n_rows):
    rng = np.random.default_rng(0)
    return [rng.normal(size=(K, d))[np.arange(n_rows) % K] + rng.normal(size=(n_rows, d)) for d in (4, 6, 5)]


def plain_embedding(views, variant):
    """The equations as written: dense, in float64."""

    def top(matrix):
        return np.linalg.eigh(matrix)[1][:, -K:]

    graphs = []
    for view in views:
        distances = cdist(view, view)
        kernel = np.exp(-(distances**2) / (2 * np.median(distances) ** 2))
        graphs.append(kernel / np.sqrt(np.outer(kernel.sum(axis=0), kernel.sum(axis=0))))
    us = [top(graph) for graph in graphs]
    for _ in range(ROUNDS):
        if variant == "centroid":
            centroid = top(sum(u @ u.T for u in us))
            us = [top(graph + COUPLING * centroid @ centroid.T) for graph in graphs]
        else:
            for v in (1, 2, 0):
                us[v] = top(graphs[v] + COUPLING * sum(u @ u.T for w, u in enumerate(us) if w != v))
    return normalize(top(sum(u @ u.T for u in us)) if variant == "centroid" else np.hstack(us))


def assert_same_up_to_rotation(found, expected):
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=5e-3)


@pytest.mark.parametrize("n_rows", [60, DENSE_UP_TO + 10], ids=["dense", "iterative"])
@pytest.mark.parametrize("variant", ["centroid", "pairwise"])
def test_the_embedding_is_that_of_the_plain_equations(variant, n_rows):
    method = CoregSpectral(variant=variant, coupling=COUPLING, epochs=ROUNDS)

    result = method.run(Task.of(blobs(n_rows), K), Context())

    assert_same_up_to_rotation(result.embedding, plain_embedding(blobs(n_rows), variant))


@pytest.mark.parametrize("variant", ["centroid", "pairwise"])
def test_the_objective_never_falls(variant):
    context = Context()
    CoregSpectral(variant=variant, coupling=COUPLING).run(Task.of(blobs(60), K), context)

    gains = np.diff(np.array(context.curves["train/objective"])[:, 1])
    assert gains[0] > 0 and gains.min() > -1e-6
