"""Views of one column keep their values, and a wide sparse view stays sparse beside a dense one."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from methods.base import Context, Task
from methods.catalogue import catalogue

CLASSES = np.arange(200) % 4
INDUCTIVE = ["kmeans_concat", "kmeans_single", "mcca", "selfpaced_kmeans"]


def method(name):
    return catalogue()[name].load().at_effort("quick")


def columns(unit=1):
    rng = np.random.default_rng(0)
    return [scale * (10 * CLASSES + rng.normal(0, 0.5, 200))[:, None] for scale in (1, unit)]


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize("name", [*INDUCTIVE, "spectral_concat", "gmc", "snf", "rmsl"])
def test_groups_along_single_columns_are_found(name, unit):
    assert adjusted_rand_score(CLASSES, method(name).run(Task.of(columns(unit), 4), Context()).labels) == 1


@pytest.mark.parametrize("name", INDUCTIVE)
def test_new_rows_of_a_single_column_are_scaled_as_the_fitted_ones_were(name):
    task, rows = Task.of(columns(), 4), np.flatnonzero(CLASSES == 3)
    result = method(name).run(task, Context())

    found = method(name).assign(result.model, task.take(rows), Context())

    np.testing.assert_array_equal(found, result.labels[rows])


def test_a_model_that_holds_no_scalings_has_its_centres_among_unit_rows():
    model, task = {"centres": np.array([[-1], [1], [9]], np.float32)}, Task.of([[[-0.1], [9.0]]], 3)

    assert method("kmeans_concat").assign(model, task, Context()).tolist() == [0, 1]


@pytest.mark.parametrize("name", [*INDUCTIVE, "spectral_concat", "gmc", "snf", "coreg_spectral", "bmvc"])
def test_a_wide_sparse_view_is_not_made_dense_beside_a_narrow_dense_one(name):
    rng = np.random.default_rng(0)
    words = sparse.random_array((1000, 50_000), density=2e-4, rng=rng, format="csr", dtype=np.float32)
    task = Task.of([words, rng.normal(size=(1000, 5))], 2)
    narrow = {"rank": 3} if name == "mcca" else {"epochs": 2} if name == "gmc" else {}
    fitted = method(name).model_copy(update=narrow)

    tracemalloc.start()
    try:
        fitted.run(task, Context())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 4 * 1000 * 50_000 / 4
