"""The k-means and spectral baselines, against scikit-learn's own estimators."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.datasets import load_digits, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from methods.base import Context, Declined, Task
from methods.kmeans import ConcatKMeans, SingleViewKMeans
from methods.spectral import ConcatSpectral

PIXELS = load_digits().data[:400].astype(np.float32)
HALVES = [PIXELS[:, :32], 1000 * PIXELS[:, 32:]]
CLASSES = np.arange(600) % 3
BLOBS = np.eye(3)[CLASSES] + np.random.default_rng(0).normal(0, 0.05, (600, 3))
NOISE = np.random.default_rng(1).normal(size=(600, 8))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (ConcatKMeans(), KMeans(10, n_init=10, random_state=0)),
        (ConcatSpectral(), SpectralClustering(10, affinity="nearest_neighbors", random_state=0)),
    ],
)
def test_a_baseline_equals_scikit_learn_on_balanced_views(ours, theirs):
    lifted = [np.c_[half, np.full(400, np.linalg.norm(half) / 400**0.5)] for half in HALVES]
    expected = theirs.fit_predict(np.hstack([normalize(half) for half in lifted]).astype(np.float32))

    assert adjusted_rand_score(expected, ours.run(Task.of(HALVES, 10), Context()).labels) > 0.98


def test_the_single_view_is_the_one_with_clusters_unless_another_is_named():
    task = Task.of([NOISE, BLOBS], 3)
    picked, named = (SingleViewKMeans(view=view).run(task, Context()) for view in ("auto", "view1"))

    assert (picked.details["view"], adjusted_rand_score(CLASSES, picked.labels)) == ("view2", 1)
    assert named.details["view"] == "view1" and adjusted_rand_score(CLASSES, named.labels) < 0.1
    with pytest.raises(Declined, match="view1, view2"):
        SingleViewKMeans(view="view3").run(task, Context())


@pytest.mark.parametrize(
    ("method", "threshold"),
    [(ConcatKMeans(), "methods.kmeans.MINI_BATCH_ABOVE"), (ConcatSpectral(), "methods.spectral.EXACT_UP_TO")],
)
def test_the_forms_for_large_data_find_plain_clusters_too(method, threshold, monkeypatch):
    monkeypatch.setattr(threshold, 100)

    assert adjusted_rand_score(CLASSES, method.run(Task.of([BLOBS], 3), Context()).labels) == 1


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_starts_in_the_leading_directions_end_where_starts_in_all_columns_do(storage, monkeypatch):
    words = (
        np.random.default_rng(0).random((600, 1200)) < 0.02 + 0.15 * np.eye(3).repeat(400, axis=1)[CLASSES]
    )
    task = Task.of([storage(words.astype(np.float32))], 3)
    plain = ConcatKMeans().run(task, Context())

    monkeypatch.setattr("methods.kmeans.LARGE_ROWS", 100)
    fast = ConcatKMeans().run(task, Context())

    assert adjusted_rand_score(CLASSES, fast.labels) == 1
    np.testing.assert_allclose(
        fast.model["centres"][fast.labels], plain.model["centres"][plain.labels], atol=1e-6
    )


def test_iterating_finds_the_clusters_that_factorising_the_graph_does(monkeypatch):
    found = []
    for band in (0, np.inf):
        monkeypatch.setattr("methods.spectral.DIRECT_BAND", band)
        found.append(ConcatSpectral().run(Task.of(HALVES, 10), Context()).labels)

    assert adjusted_rand_score(*found) > 0.98


def test_long_thin_clusters_are_found_with_approximate_neighbours():
    points, classes = make_moons(4000, noise=0.05, random_state=0)

    assert adjusted_rand_score(classes, ConcatSpectral().run(Task.of([points], 2), Context()).labels) == 1
