"""What the methods without a deep network have in common."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from bench.data.loading import load
from methods.base import Context, Task
from methods.catalogue import catalogue

pytestmark = pytest.mark.parametrize(
    "name",
    [
        *("bmvc", "coreg_spectral", "fastmice", "fmvacc", "gmc", "lmvsc", "mcca", "opmc", "rmsl", "samvc"),
        *("selfpaced_kmeans", "snf"),
    ],
)
starter = cache(load)


def clusters(name, views, n_clusters, **settings):
    method = catalogue()[name].load().at_effort("quick", **settings)
    return method.run(Task.of(views, n_clusters), Context()).labels


@pytest.mark.parametrize("dataset", ["digits_pairs", "breast_cancer"])
def test_the_short_schedule_is_far_above_chance(name, dataset):
    split = starter(dataset).train
    # Standard rows remove a tumour's size, which is what tells these classes apart.
    settings = {"standardise_rows": False} if name in ("gmc", "opmc") and dataset == "breast_cancer" else {}

    found = clusters(name, split.views, split.labels.max() + 1, **settings)

    assert adjusted_rand_score(split.labels, found) > 0.35


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("value", [0, 3])
def test_a_constant_view_does_not_hide_the_clusters_of_another(name, value):
    classes = np.arange(300) % 3
    informative = np.eye(3).repeat(4, axis=1)[classes] + 0.1 * np.random.default_rng(0).normal(size=(300, 12))

    found = clusters(name, [np.full((300, 4), value), informative], 3)

    assert adjusted_rand_score(classes, found) > 0.9


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize(("n_rows", "n_clusters"), [(2, 2), (4, 3), (20, 1)])
def test_tiny_tasks_are_clustered(name, n_rows, n_clusters):
    found = clusters(name, np.random.default_rng(0).normal(size=(2, n_rows, 3)), n_clusters)

    assert found.shape == (n_rows,) and set(found) <= set(range(n_clusters))
